import struct

import numpy as np
import pytest

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_scan
from tests.io.samples import INFO, SPACING, bscans, pixels_of, save_fda, topcon_chunk, topcon_pictures

DEEP = 200 * bscans().astype("<u2")


def read_info(tmp_path, given=None, **options):
    return ScanInfo.of(read_scan(save_fda(tmp_path / "s.fda", bscans(), **options), spacing=given))


@pytest.mark.parametrize(
    ("kind", "holder", "pixels"),
    [("FDA", "IMG_JPEG", bscans()), ("FDA", "IMG_MOT_COMP_03", DEEP), ("FDS", "IMG_SCAN_03", DEEP)],
)
def test_oct_converter_reads_the_same_bytes_alike(tmp_path, oct_converter, kind, holder, pixels):
    path = save_fda(tmp_path / f"s.{kind}", pixels, holder=holder)
    volume, scan = getattr(oct_converter("readers"), kind)(path).read_oct_volume(), read_scan(path)
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), volume.volume)
    assert info.spacing_mm == pytest.approx([volume.pixel_spacing[axis] for axis in (0, 2, 1)])
    assert (info.laterality, info.acquired) == (volume.laterality, volume.acquisition_date.isoformat())


def test_a_cube_has_its_field_of_view_and_starts_at_the_superior_bscan(tmp_path):
    info = read_info(tmp_path)
    assert info.spacing_mm == pytest.approx(SPACING)
    assert (info.laterality, info.acquired, info.device) == ("L", INFO.acquired, "Topcon Maestro")
    assert (info.lateral_direction, info.bscan_direction) == ("L", "I")


@pytest.mark.parametrize(("fixation", "region"), [(0, None), (1, "disc"), (2, "macula"), (3, "macula")])
def test_the_fixation_tells_the_disc_from_the_macula(tmp_path, fixation, region):
    assert read_info(tmp_path, fixation=fixation).region == region


@pytest.mark.parametrize(("mode", "pattern"), [(3, "radial"), (4, "radial"), (11, "radial"), (9, "circle")])
def test_stars_and_circles_are_no_volume_whatever_the_user_gives(tmp_path, mode, pattern):
    info = read_info(tmp_path, SPACING, mode=mode)
    assert (info.pattern, info.spacing_mm[2]) == (pattern, None)


@pytest.mark.parametrize("mode", [6, 7, 8])
def test_other_rasters_have_a_distance_but_no_directions(tmp_path, mode):
    info = read_info(tmp_path, mode=mode)
    assert (info.spacing_mm, info.bscan_direction) == (pytest.approx(SPACING), None)


def test_an_encrypted_patient_is_still_told_from_others(tmp_path):
    def key(identifier, first_name=b"Jo"):
        plain = np.frombuffer(struct.pack("32s32s32s", identifier, first_name, b"Doe"), np.uint8)
        cipher = plain ^ np.random.default_rng(0).integers(1, 256, 96, np.uint8)
        return read_info(tmp_path, PATIENT_INFO_02=None, PATIENT_INFO_03=cipher.tobytes()).patient_key

    assert None is not key(b"77") == key(b"77", b"Joanna") != key(b"78")


def test_blanked_fields_and_a_broken_last_chunk_cost_nothing(tmp_path):
    blank = {"CAPTURE_INFO_02": struct.pack("<B105x6H", 1, 2024, 0, 0, 0, 0, 0), "PATIENT_INFO_02": bytes(615)}
    path = save_fda(tmp_path / "s.fda", bscans(), **blank, HW_INFO_03=b"", REPORT_INFO=bytes(100))
    path.write_bytes(path.read_bytes()[:-50])
    info = ScanInfo.of(read_scan(path))
    assert (info.laterality, info.acquired, info.patient_key, info.device) == ("L", None, None, "Topcon")


def test_every_run_of_bscans_is_a_scan(tmp_path):
    path = save_fda(tmp_path / "s.fda", bscans())
    path.write_bytes(path.read_bytes()[:-1] + topcon_chunk("IMG_JPEG", topcon_pictures(bscans(2))) + b"\0")
    assert [read_scan(source).shape[-1] for source in find_scans(path)] == [5, 2]


@pytest.mark.parametrize(("holder", "pixels", "place"), [("IMG_JPEG", bscans(), 17), ("IMG_SCAN_03", DEEP, 13)])
def test_more_bscans_than_the_header_counts_are_not_read_in_part(tmp_path, holder, pixels, place):
    path = save_fda(tmp_path / "s.fds", pixels, holder=holder)
    content = bytearray(path.read_bytes())
    content[content.index(holder.encode()) + len(holder) + 4 + place] = 3
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"it holds (more|5)"):
        read_scan(path)
