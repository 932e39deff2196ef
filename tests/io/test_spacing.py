from dataclasses import replace

import pytest

from angus_oct import InputError
from angus_oct.io import ScanInfo, read_scan
from tests.io.samples import INFO, SPACING, bscans, save_picture, save_volume


def read_info(tmp_path, stored, **given):
    return ScanInfo.of(read_scan(save_volume(tmp_path / "s.nii", bscans(), stored), **given))


@pytest.mark.parametrize(
    "stored", [(None,) * 3, (1, 1, 1), (11.7, 3.9, 125), (1.17e-5, 3.9e-6, 1.25e-4), (0.35, 0.35, 1)]
)
def test_an_absent_or_implausible_spacing_is_unknown_until_it_is_given(tmp_path, stored):
    info = read_info(tmp_path, ScanInfo(spacing_mm=stored))
    assert (info.spacing_mm, info.positions_mm) == ((None, None, None), None)
    assert "--spacing" in info.warnings[0]
    info = read_info(tmp_path, ScanInfo(spacing_mm=stored), spacing=SPACING)
    assert (info.spacing_mm, info.positions_mm, info.pattern, info.warnings) == (
        SPACING,
        INFO.positions_mm,
        "raster",
        (),
    )


@pytest.mark.parametrize("between", [1, 9])
def test_a_wrong_distance_between_bscans_leaves_their_own_spacing(tmp_path, between):
    info = read_info(tmp_path, ScanInfo(spacing_mm=(0.0117, 0.0039, between)))
    assert info.spacing_mm == (0.0117, 0.0039, None)
    assert info.warnings[0].endswith("to measure volumes.")


def test_a_valid_header_wins_over_rounded_values(tmp_path):
    assert read_info(tmp_path, INFO, spacing=(0.0118, 0.00387), laterality="os").spacing_mm == SPACING


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"spacing": (0.0117, 0.002)}, "0.002 mm for the axial axis, but the file says 0.0039"),
        ({"spacing": (0.0117, 0.0039, 0.047)}, "B-scan axis"),
        ({"spacing": (11.7, 3.9)}, "is in mm"),
        ({"spacing": (0, 0.0039)}, "is in mm"),
        ({"spacing": (float("nan"), 0.0039)}, "is in mm"),
        ({"spacing": (0.0117,)}, "two or three numbers"),
        ({"laterality": "R"}, "the file says L"),
        ({"laterality": "both"}, "L or R"),
    ],
)
def test_settings_that_contradict_the_file_or_make_no_sense_fail(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        read_info(tmp_path, INFO, **given)


def test_laterality_has_no_default_and_does_not_imply_directions(tmp_path):
    assert read_info(tmp_path, ScanInfo()).laterality is None
    info = read_info(tmp_path, ScanInfo(), laterality="R")
    assert (info.laterality, info.lateral_direction, info.bscan_direction) == ("R", None, None)


def test_a_given_distance_does_not_turn_a_star_into_a_volume(tmp_path):
    info = read_info(tmp_path, replace(INFO, pattern="radial"), spacing=SPACING)
    assert (info.pattern, info.spacing_mm[2], info.positions_mm) == ("radial", None, None)


@pytest.mark.parametrize("numbers", [(8, 9, 11, 12), (0, 10, 30, 40)])
def test_a_missing_picture_leaves_a_named_gap(tmp_path, numbers):
    for number, bscan in zip(numbers, bscans(4), strict=True):
        save_picture(tmp_path / f"B{number}.png", bscan)
    info = ScanInfo.of(read_scan(tmp_path, spacing=SPACING))
    assert info.positions_mm == (0, 0.125, 0.375, 0.5)
    assert "(0.25 mm) between B-scans 2 and 3" in info.warnings[0]


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        ({"spacing": (0.0117, 0.0039, 0.25)}, {"spacing_mm": (0.0117, 0.0039, 0.25)}),
        ({"laterality": "R"}, {"laterality": "R"}),
        ({"directions": ("l", "i")}, {"bscan_direction": "I"}),
        ({"directions": "IR"}, {"lateral_direction": "I", "bscan_direction": "R"}),
    ],
)
def test_a_header_yields_only_to_override_and_the_scan_says_so(tmp_path, given, fields):
    with pytest.raises(InputError, match="--override"):
        read_info(tmp_path, INFO, **given)
    info = read_info(tmp_path, INFO, **given, override=True)
    assert {field: getattr(info, field) for field in info.overridden} == fields
    assert all("the file says" in warning for warning in info.warnings) and len(info.warnings) == len(fields)


@pytest.mark.parametrize("directions", ["L", "LR", "LSI", "up", ()])
def test_directions_are_two_sides_at_a_right_angle(tmp_path, directions):
    with pytest.raises(InputError, match="such as L S"):
        read_info(tmp_path, ScanInfo(), directions=directions)
