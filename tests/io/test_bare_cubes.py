"""Zeiss's .img, and the two formats that are called .OCT."""

import struct

import numpy as np
import pytest

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_scan
from angus_oct.io.reading import read_header
from tests.io.samples import INFO, SPACING, bscans, pixels_of

DEEP = 200 * bscans(6).astype("<u2")
CIRRUS = "P77_{}_3-5-2024_9-30-15_OS_sn1234_cube_z.img"


def save_empty(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def test_a_cirrus_cube_is_stored_turned_by_half_a_circle(tmp_path, oct_converter):
    path = tmp_path / CIRRUS.format("Macular Cube 48x5")
    bscans()[:, ::-1, ::-1].tofile(path)
    volume, scan = oct_converter("readers").IMG(path).read_oct_volume(rows=48, cols=32), read_scan(path)
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), bscans())
    assert np.array_equal(pixels_of(scan), np.transpose(volume.volume, (0, 2, 1))[:, ::-1, ::-1])
    assert (info.laterality, info.acquired) == (volume.laterality, volume.acquisition_date.isoformat())


@pytest.mark.parametrize(
    ("name", "shape", "spacing", "region"),
    [
        (CIRRUS.format("Macular Cube 512x128"), (512, 1024, 128), (0.01174, 0.001955, 0.04724), "macula"),
        (CIRRUS.format("Optic Disc Cube 200x200"), (200, 1024, 200), (0.03015, 0.001955, 0.03015), "disc"),
        (CIRRUS.format("HD 5 Line Raster"), (1024, 1024, 5), (None, 0.001955, None), None),
        ("P77_Macular Cube 512x128_hidef.img", (1024, 1024, 2), (None, 0.001955, None), "macula"),
        ("renamed.img", (512, 1024, 128), (None, 0.001955, None), None),
    ],
)
def test_only_the_protocols_name_gives_a_cirrus_field(tmp_path, name, shape, spacing, region):
    (source,) = find_scans(save_empty(tmp_path / name, np.prod(shape)).parent)
    header = read_header(source)
    assert (header.shape, header.info.region) == (shape, region)
    assert list(header.info.spacing_mm) == [mm and pytest.approx(mm, rel=1e-3) for mm in spacing]


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        (CIRRUS.format("Macular Cube 512x128"), 512 * 1024 * 100, "cut short"),
        (CIRRUS.format("Macular Cube 200x200"), 512 * 1024 * 128, "holds more"),
        (CIRRUS.format("Anterior Segment Cube 512x128"), 512 * 1024 * 128, "anterior"),
        ("renamed.img", 12345, "original name"),
    ],
)
def test_an_img_of_no_known_shape_is_listed_and_refused(tmp_path, name, size, cause):
    (source,) = find_scans(save_empty(tmp_path / name, size).parent)
    with pytest.raises(InputError, match=cause):
        read_scan(source)


def save_bioptigen(path, pixels, *, kind=1, repeats=1):
    def fields(**values):
        packed = b""
        for name, value in values.items():
            value = value if isinstance(value, bytes) else struct.pack("<I" if isinstance(value, int) else "<d", value)
            packed += struct.pack(f"<I{len(name)}sI", len(name), name.encode(), len(value)) + value
        return packed + bytes(4)

    scans = len(pixels) // repeats
    sizes = {"FRAMECOUNT": len(pixels), "LINECOUNT": 48, "LINELENGTH": 32, "SAMPLEFORMAT": 2, "DESCRIPTION": b"eye"}
    plot = {"XMIN": 0.0, "XMAX": 1.0, "XCAPTION": b"mm", "YMIN": 0.0, "YMAX": 1.0, "YCAPTION": b"mm"}
    field = {"SCANDEPTH": 32 * 0.0039, "SCANLENGTH": 48 * 0.0117, "AZSCANLENGTH": 48 * 0.0117}
    field |= {"ELSCANLENGTH": scans * 0.125, "OBJECTDISTANCE": 0.0, "SCANANGLE": 0.0, "SCANS": scans, "FRAMES": repeats}
    header = fields(**sizes, **plot, SCANTYPE=kind, **field, DOPPLERFLAG=0, CONFIG=b"\xff\xfe")
    content = b"\xa5\xa7\xd7\x5c\x01\x01" + fields(FRAMEHEADER=header)[:-4]
    taken = {"FRAMEDATETIME": struct.pack("<8H", 2024, 3, 2, 5, 9, 30, 15, 0), "FRAMETIMESTAMP": 0.0}
    for bscan in pixels:
        content += fields(FRAMEDATA=fields(**taken, FRAMELINES=48, FRAMESAMPLES=bscan.T.tobytes()))[:-4]
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("repeats", [1, 2])
def test_oct_converter_reads_the_same_bioptigen_volumes(tmp_path, oct_converter, repeats):
    path = save_bioptigen(tmp_path / "s.OCT", DEEP, repeats=repeats)
    for source, volume in zip(find_scans(tmp_path), oct_converter("readers").BOCT(path).read_oct_volume(), strict=True):
        scan = read_scan(source)
        assert np.array_equal(pixels_of(scan), np.transpose(volume.volume, (0, 2, 1)))
        assert (ScanInfo.of(scan).spacing_mm, ScanInfo.of(scan).acquired) == (pytest.approx(SPACING), INFO.acquired)


@pytest.mark.parametrize("order", [[0, 0, 1, 1, 2, 2], [0, 1, 2, 0, 1, 2]])
def test_repeats_of_bscans_or_of_volumes_never_count_as_neighbours(tmp_path, order):
    save_bioptigen(tmp_path / "s.OCT", DEEP[order], repeats=2)
    assert [np.array_equal(pixels_of(read_scan(source)), DEEP[:3]) for source in find_scans(tmp_path)] == [True, True]


@pytest.mark.parametrize(("kind", "pattern"), [(0, "line"), (2, "circle"), (3, "radial")])
def test_bioptigen_patterns_that_are_no_volume(tmp_path, kind, pattern):
    info = ScanInfo.of(read_scan(save_bioptigen(tmp_path / "s.OCT", DEEP, kind=kind), spacing=SPACING))
    assert (info.pattern, info.spacing_mm[2]) == (pattern, None)


def save_optovue(folder, *steps, protocol="3D Retina"):
    text = "OCT Window Height= 32\r\nScan Depth=0.1248 mm\r\nEye Scanned=OS\r\nName=Jörg\r\n"
    text += "Video Width= 640\r\nPhysical video width= 9 mm\r\n"
    for number, pixels in enumerate(steps, 1):
        text += f"[{protocol} Step {number}]\r\nXY Scan Length= 48\r\nXY Scan Usage= {len(pixels)}\r\n"
        text += f"[{protocol} Step {number} Detail]\r\nXY Scan Size1= 0.5616 mm\r\nXY Scan Interval1= 0.125 mm\r\n"
    path = folder / "Doe_77_OS_2024-03-05_09.30.15_1.OCT"
    path.with_suffix(".txt").write_bytes(text.encode("latin-1"))
    np.rot90(np.concatenate(steps), -1, axes=(1, 2)).astype("<f4").tofile(path)
    return path


def test_oct_converter_reads_the_same_optovue_pixels(tmp_path, oct_converter):
    path = save_optovue(tmp_path, DEEP)
    (volume,), scan = oct_converter("readers").POCT(path).read_oct_volume(), read_scan(tmp_path)
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), volume.volume)
    assert (info.laterality, info.acquired) == (volume.laterality, volume.acquisition_date.isoformat())
    assert info.spacing_mm == pytest.approx(SPACING)


def test_each_optovue_step_is_a_scan_and_a_star_is_no_volume(tmp_path):
    save_optovue(tmp_path, DEEP[:4], DEEP[4:], protocol="Radial Lines")
    first, second = map(read_scan, find_scans(tmp_path))
    assert np.array_equal(np.concatenate([pixels_of(first), pixels_of(second)]), DEEP)
    assert (ScanInfo.of(first).pattern, ScanInfo.of(first).spacing_mm[2]) == ("radial", None)


def test_an_optovue_file_must_be_what_its_text_describes(tmp_path):
    path = save_optovue(tmp_path, DEEP)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(InputError, match="holds more"):
        read_scan(path)
    path.with_suffix(".txt").unlink()
    with pytest.raises(InputError, match=r"needs .*\.txt beside it"):
        read_scan(find_scans(tmp_path)[0])
