import struct

import numpy as np
import pytest

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_scan
from tests.io.samples import INFO, SPACING, bscans, e2e_records, pack_e2e, pixels_of, raster, save_e2e, star

HEADER, PICTURE = 10004, 1 << 30
CODES = 52 * 1024 + 40 * bscans().astype(np.uint16)
GREYS = np.rint(255 * (np.log((1 + CODES % 1024 / 1024) * 2.0 ** (CODES // 1024 - 63.0) + 2.44e-4) + 8.3) / 8.285)


@pytest.fixture
def records():
    return e2e_records(("R", CODES, raster()))


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, **given):
        (tmp_path / "s.e2e").write_bytes(content if isinstance(content, bytes) else pack_e2e(content))
        return read_scan(tmp_path / "s.e2e", **given)

    return save_and_read


def test_series_know_their_eye_and_depth_but_not_their_width(tmp_path):
    codes, expected = CODES.copy(), GREYS.copy()
    codes[:, :4], expected[:, :4] = 0xFFFF, 0
    right, left = find_scans(save_e2e(tmp_path / "s.E2E", ("R", codes, raster()), ("L", codes, star())))
    scan = read_scan(right)
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), expected)
    assert (info.name, info.laterality, info.acquired, info.bscan_direction) == ("s_1", "R", INFO.acquired, "S")
    assert info.spacing_mm == (None, pytest.approx(0.0039), None)
    assert "--spacing" in info.warnings[0]
    info = ScanInfo.of(read_scan(left))
    assert (info.laterality, info.pattern) == ("L", "radial")


@pytest.mark.parametrize("given", [SPACING, SPACING[:2]])
def test_the_distance_between_bscans_follows_from_the_given_width(records, read, given):
    assert ScanInfo.of(read(records, spacing=given)).positions_mm == pytest.approx(INFO.positions_mm)


def test_oct_converter_agrees_where_the_order_of_the_mantissas_bits_does_not_matter(tmp_path, oct_converter):
    path = save_e2e(tmp_path / "s.e2e", ("R", CODES & 0xFC00 | 0b0100110010, raster()))
    (volume,) = oct_converter("readers").E2E(path).read_oct_volume()
    assert np.abs(pixels_of(read_scan(path)) - 255 * np.array(volume.volume)).max() < 0.51


def test_registration_moves_a_bscan_as_liboctdata_does(records, read):
    values = np.zeros(25, "<f4")
    values[[3, 7, 9]] = 3, 0.125, -2
    pixels = pixels_of(read([*records, ((1, 1, 1, 2), 10012, values.tobytes())]))
    for column, row in ((8, 10), (24, 15), (40, 20)):
        assert pixels[1, int(row + 2 - 0.125 * (column - 24)), column - 3] == GREYS[1, row, column]
    assert not pixels[1, :, -3:].any()
    assert np.array_equal(pixels[[0, 2]], GREYS[[0, 2]])


def test_the_multi_volume_preamble_is_skipped_and_every_volume_is_found(records, read, tmp_path):
    preamble = b"E2EMultipleVolumeFile".ljust(64, b"\0")
    assert np.array_equal(pixels_of(read(preamble + pack_e2e(records))), GREYS)
    other = [((2, *ids[1:]), kind, data) for ids, kind, data in e2e_records(("L", CODES[::-1], raster()))]
    (tmp_path / "s.e2e").write_bytes(preamble + pack_e2e(records) + pack_e2e(other))
    assert [ScanInfo.of(read_scan(source)).laterality for source in find_scans(tmp_path)] == ["R", "L"]


@pytest.mark.parametrize("kind", [HEADER, PICTURE])
@pytest.mark.parametrize("data", [None, b"", bytes(10), bytes(500), b"\xff" * 500])
def test_one_bad_record_costs_one_bscan_and_the_gap_is_named(records, read, kind, data):
    records = [record for record in records if record[:2] != ((1, 1, 1, 4), kind)]
    scan = read(records + ([] if data is None else [((1, 1, 1, 4), kind, data)]), spacing=SPACING)
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), GREYS[[0, 1, 3, 4]])
    assert info.positions_mm == pytest.approx((0, 0.125, 0.375, 0.5))
    assert "4 of the series' 5" in info.warnings[0]


@pytest.mark.parametrize("kind", [9, 11, 9005])
@pytest.mark.parametrize("data", [b"", b"\xfc" * 131, struct.pack("<2I", 9, 999) + b"\x00\xd8"])
def test_an_anonymised_record_costs_nothing(records, read, kind, data):
    owner = (1, -1, -1, -1) if kind == 9 else (1, 1, 1, -1)
    scan = read([(owner, kind, data), *(record for record in records if record[1] != kind)])
    assert np.array_equal(pixels_of(scan), GREYS)


def test_a_second_picture_of_each_bscan_is_a_scan_of_its_own(records, tmp_path):
    (tmp_path / "s.e2e").write_bytes(pack_e2e(records + [record for record in records if record[1] == PICTURE]))
    assert [read_scan(source).shape[-1] for source in find_scans(tmp_path)] == [5, 5]


def test_a_file_that_ends_in_its_last_bscan_is_not_read_in_part(records, read):
    with pytest.raises(InputError, match="cut short, after 4"):
        read(pack_e2e(records)[:-100])
