import numpy as np
import pytest

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_fundus, read_scan
from tests.io.samples import (
    INFO,
    SPACING,
    bscans,
    linear,
    pixels_of,
    raster,
    save_e2e,
    save_fda,
    save_vol,
    save_xml,
    star,
)

XML_SPACING = (0.0117, 0.00387167, 0.125)  # the XML's 0.0039 stands for the device's exact pixel depth


def test_an_xml_export_is_one_scan_named_for_its_folder(tmp_path):
    (source,) = find_scans(save_xml(tmp_path / "visit", ("L", bscans(), raster())))
    scan = read_scan(source)
    info = ScanInfo.of(scan)
    assert (source.name, len(source.files)) == ("visit", 6)
    assert np.array_equal(pixels_of(scan), bscans())
    assert (info.spacing_mm, info.laterality, info.acquired) == (XML_SPACING, "L", INFO.acquired)


@pytest.mark.parametrize(
    ("move", "directions"),
    [
        (lambda x, y: (x, y), ("L", "S")),
        (lambda x, y: (x, 9 - y), ("L", "I")),
        (lambda x, y: (9 - x, y), ("R", "S")),
        (lambda x, y: (y, x), ("I", "R")),
        (lambda x, y: (0.8 * x - 0.6 * y, 0.6 * x + 0.8 * y), (None, None)),
    ],
)
def test_directions_follow_the_lines_on_the_fundus(tmp_path, move, directions):
    lines = [(*move(*line[:2]), *move(*line[2:])) for line in raster()]
    scan = read_scan(save_xml(tmp_path, ("R", bscans(), lines)))
    info = ScanInfo.of(scan)
    assert (info.lateral_direction, info.bscan_direction) == directions
    assert info.positions_mm == pytest.approx(INFO.positions_mm)
    assert np.array_equal(pixels_of(scan), bscans())


def test_a_missing_picture_of_an_export_is_a_gap(tmp_path):
    (save_xml(tmp_path, ("R", bscans(), raster())) / "0A97.tif").unlink()
    scan = read_scan(tmp_path)
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), bscans()[[0, 1, 3, 4]])
    assert (info.spacing_mm, info.positions_mm) == (XML_SPACING, (0, 0.125, 0.375, 0.5))
    assert "1 of its 5 B-scans" in info.warnings[0]


def test_each_series_has_its_own_eye_and_pattern(tmp_path):
    save_xml(
        tmp_path / "e", ("R", bscans(), raster()), ("L", bscans(), [*star(4), (3, 3)]), ("", bscans(2), raster(1) * 2)
    )
    infos = [ScanInfo.of(read_scan(source)) for source in find_scans(tmp_path)]
    assert [(info.name, info.laterality, info.pattern, info.spacing_mm[2]) for info in infos] == [
        ("e_1", "R", "raster", 0.125),
        ("e_2", "L", "radial", None),
        ("e_3", "L", "circle", None),
        ("e_4", None, "line", None),
    ]
    with pytest.raises(InputError, match="holds 4"):
        read_scan(tmp_path / "e")


def test_a_damaged_export_is_one_failure_and_its_pictures_are_not_scans(tmp_path):
    xml = save_xml(tmp_path, ("R", bscans(), raster())) / "5EF03DB0.xml"
    xml.write_text(xml.read_text()[:900])
    (source,) = find_scans(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        read_scan(source)


def test_vol_gives_display_greys_and_empty_regions_are_black(tmp_path):
    intensities, expected = linear(bscans()), bscans()
    intensities[:, :4], expected[:, :4] = np.finfo(np.float32).max, 0
    scan = read_scan(save_vol(tmp_path / "s.vol", intensities, raster()))
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), expected)
    assert (info.spacing_mm, info.laterality, info.bscan_direction, info.acquired) == (SPACING, "L", "S", INFO.acquired)


@pytest.mark.parametrize(
    ("code", "lines", "pattern"), [(1, raster(1), "line"), (2, raster(1), "circle"), (5, star(), "radial")]
)
def test_vol_patterns_that_are_no_volume(tmp_path, code, lines, pattern):
    info = ScanInfo.of(read_scan(save_vol(tmp_path / "s.vol", linear(bscans(len(lines))), lines, pattern=code)))
    assert (info.pattern, info.spacing_mm) == (pattern, (0.0117, 0.0039, None))


def test_eyepy_reads_the_same_vol(tmp_path):
    reader = pytest.importorskip("eyepy.io.he.vol_reader").HeVolReader
    path = save_vol(tmp_path / "s.vol", linear(bscans()), raster())
    volume = reader(path).volume
    assert np.array_equal(pixels_of(read_scan(path)), volume.data)
    assert np.array_equal(read_fundus(path).picture, volume.localizer.data)


@pytest.mark.parametrize("ticks", [0, 2**64 - 1])
def test_a_vol_with_an_umlaut_and_no_date_is_read(tmp_path, ticks):
    path = save_vol(tmp_path / "s.vol", linear(bscans()), raster(), identifier="Jörg".encode("latin-1"), ticks=ticks)
    info = ScanInfo.of(read_scan(path))
    assert (info.spacing_mm, info.acquired) == (SPACING, None)
    assert info.patient_key


@pytest.mark.parametrize(("declared", "name"), [("UTF-8", "Dö".encode("cp1252")), ("Shift_JIS", "山田".encode("sjis"))])
def test_a_name_in_another_encoding_does_not_cost_an_export(tmp_path, declared, name):
    xml = save_xml(tmp_path, ("R", bscans(), raster())) / "5EF03DB0.xml"
    xml.write_bytes(f'<?xml version="1.0" encoding="{declared}"?>'.encode() + xml.read_bytes().replace(b"Doe", name))
    assert np.array_equal(pixels_of(read_scan(tmp_path)), bscans())


def test_the_fundus_has_the_bscans_in_the_scans_order_and_in_its_pixels(tmp_path):
    lines = [raster()[index] for index in (1, 0, 2, 3, 4)]
    fundus = read_fundus(save_xml(tmp_path, ("R", bscans(), lines)))
    assert fundus.picture.shape[:2] == (40, 40)
    assert fundus.lines == pytest.approx(np.reshape(raster(), (5, 2, 2)) / [0.0117, 0.0039])
    (tmp_path / "F0.tif").write_text("broken")
    assert read_fundus(tmp_path).picture is None
    assert read_fundus(tmp_path / "missing.vol") is None


def test_a_circle_goes_from_the_temporal_side_upwards(tmp_path):
    (path,) = read_fundus(save_vol(tmp_path / "s.vol", linear(bscans(1)), [(1, 3, 3, 3)], pattern=2)).lines
    assert path[::8] == pytest.approx(np.array([[100, 300], [300, 100], [500, 300], [300, 500], [100, 300]]))


def test_a_patient_has_one_key_across_formats_and_is_not_named(tmp_path):
    scans = [
        read_scan(save_fda(tmp_path / "s.fda", bscans())),
        read_scan(save_xml(tmp_path / "x", ("R", bscans(), raster()))),
    ]
    assert ScanInfo.of(scans[0]).patient_key == ScanInfo.of(scans[1]).patient_key is not None
    assert all("doe" not in str(scan.meta).lower() for scan in scans)


@pytest.mark.parametrize("suffix", [".vol", ".e2e", ".fda"])
@pytest.mark.parametrize("damage", [lambda content: content[: len(content) // 2], lambda content: b"text " * 100])
def test_a_damaged_vendor_file_fails_under_its_name(tmp_path, suffix, damage):
    save_vol(tmp_path / "s.vol", linear(bscans()), raster())
    save_e2e(tmp_path / "s.e2e", ("R", bscans().astype(np.uint16), raster()))
    save_fda(tmp_path / "s.fda", bscans())
    path = tmp_path / f"s{suffix}"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"s{suffix}: "):
        read_scan(find_scans(path)[0])
