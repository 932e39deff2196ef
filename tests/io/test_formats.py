import struct
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK
import torch
from monai.data import list_data_collate
from PIL import Image

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.datasets.loaders import LoadScand
from angus_oct.io import ScanInfo, read_scan, write_scan, write_volume
from tests.io.samples import INFO, SPACING, as_scan, bscans, pixels_of, save_picture, save_volume

WRITABLE = ["s.nii", "s.nii.gz", "s.mhd", "s.mha", "s.nrrd", "s.tif", "s.dcm", "s"]


def facts(scan):
    return replace(ScanInfo.of(scan), name="scan", source=None, placement=None, warnings=())


@pytest.mark.parametrize("name", WRITABLE)
@pytest.mark.parametrize(
    "info",
    [
        INFO,
        replace(INFO, laterality="R", lateral_direction="I", bscan_direction="R", region="disc"),
        replace(INFO, positions_mm=(0.0, 0.125, 0.375, 0.5, 0.625), bscan_direction="I"),
        replace(INFO, lateral_direction=None, bscan_direction=None),
        ScanInfo(pattern="radial", spacing_mm=(0.0117, 0.0039, None), device="Acme Scanner"),
        ScanInfo(device="Acme Scanner"),
    ],
    ids=["known", "vertical", "gap", "no directions", "radial", "unknown"],
)
def test_a_written_scan_reads_back_with_all_that_was_known(tmp_path, name, info):
    write_scan(tmp_path / name, as_scan(bscans(), info))
    scan = read_scan(tmp_path / name)
    assert (scan.shape, scan.dtype) == ((1, 48, 32, 5), torch.uint8)
    assert np.array_equal(pixels_of(scan), bscans())
    assert facts(scan) == info


@pytest.mark.parametrize("name", WRITABLE)
def test_sixteen_bits_keep_their_values(tmp_path, name):
    write_scan(tmp_path / name, as_scan(bscans() * np.float32(200)))
    scan = read_scan(tmp_path / name)
    assert scan.dtype == torch.float32
    assert np.array_equal(pixels_of(scan), bscans() * 200.0)


@pytest.mark.parametrize("name", [*WRITABLE, "s.png"])
def test_a_single_bscan_is_a_line_and_has_no_third_spacing(tmp_path, name):
    write_scan(tmp_path / name, as_scan(bscans(1), replace(INFO, positions_mm=None)))
    info = ScanInfo.of(read_scan(tmp_path / name, spacing=SPACING))
    assert (info.pattern, info.spacing_mm, info.warnings) == ("line", (0.0117, 0.0039, None), ())


@pytest.mark.parametrize("name", ["s.mhd", "s.nrrd"])
def test_many_uneven_positions_fit_into_a_text_header(tmp_path, name):
    positions = tuple(np.cumsum([0, *np.random.default_rng(0).uniform(0.01, 0.02, 511)]))
    write_scan(
        tmp_path / name, as_scan(bscans(512), replace(INFO, spacing_mm=(0.01, 0.004, 0.015), positions_mm=positions))
    )
    assert ScanInfo.of(read_scan(tmp_path / name)).positions_mm == pytest.approx(positions, abs=1e-6)


@pytest.mark.parametrize("spacing", [(0.011820577085018158, 0.00387166, 0.1247291), (None, 0.0039, None), (None,) * 3])
def test_results_keep_their_spacing_exactly_or_leave_it_unknown(tmp_path, spacing):
    write_volume(tmp_path / "map.nii.gz", torch.ones(1, 48, 32, 5, dtype=torch.bool), ScanInfo(spacing_mm=spacing))
    assert ScanInfo.of(read_scan(tmp_path / "map.nii.gz")).spacing_mm == spacing
    plain = nibabel.load(tmp_path / "map.nii.gz")
    assert (plain.shape, plain.get_data_dtype()) == ((48, 32, 5), np.uint8)
    assert plain.header.get_zooms() == pytest.approx([mm or 1 for mm in spacing])


def test_the_order_in_memory_does_not_change_the_file(tmp_path):
    write_volume(tmp_path / "s.nii", as_scan(bscans()).contiguous(), INFO)
    assert np.array_equal(nibabel.load(tmp_path / "s.nii").get_fdata(), bscans().T)


@pytest.mark.parametrize("name", ["s.mha", "s.nii.gz"])
def test_results_lie_on_their_scan_in_a_viewer(tmp_path, name):
    image = SimpleITK.GetImageFromArray(bscans())
    image.SetSpacing(SPACING)
    image.SetOrigin((3, -2, 1))
    image.SetDirection((0, 1, 0, 1, 0, 0, 0, 0, -1))
    SimpleITK.WriteImage(image, tmp_path / name)
    scan = read_scan(tmp_path / name)
    assert np.array_equal(pixels_of(scan), bscans())
    write_volume(tmp_path / "labels.nii.gz", scan, ScanInfo.of(scan))
    corner = SimpleITK.ReadImage(tmp_path / "labels.nii.gz").TransformIndexToPhysicalPoint((47, 31, 4))
    assert corner == pytest.approx(image.TransformIndexToPhysicalPoint((47, 31, 4)), abs=1e-5)


@pytest.mark.parametrize(("unit", "factor"), [("micron", 1000), ("meter", 0.001), ("mm", 1), ("unknown", 1)])
def test_nifti_units_become_millimetres(tmp_path, unit, factor):
    image = nibabel.Nifti1Image(bscans().T[..., None], np.diag([*np.multiply(SPACING, factor), 1]))
    image.header.set_xyzt_units(unit)
    nibabel.save(image, tmp_path / "s.nii")
    assert ScanInfo.of(read_scan(tmp_path / "s.nii")).spacing_mm == pytest.approx(SPACING)


def test_nrrd_units_become_millimetres(tmp_path):
    header = (
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 48 32 5\nspace dimension: 3\nencoding: raw\n"
        'space directions: (11.7,0,0) (0,3.9,0) (0,0,125)\nspace units: "microns" "microns" "microns"\n\n'
    )
    (tmp_path / "s.nrrd").write_bytes(header.encode() + bscans().tobytes())
    assert ScanInfo.of(read_scan(tmp_path / "s.nrrd")).spacing_mm == pytest.approx(SPACING)


def test_a_note_that_another_program_copied_does_not_override_the_new_geometry(tmp_path):
    image = nibabel.load(save_volume(tmp_path / "s.nii", bscans()))
    nibabel.save(image.slicer[::2], tmp_path / "half.nii")
    assert ScanInfo.of(read_scan(tmp_path / "half.nii")).spacing_mm == pytest.approx((0.0234, 0.0039, 0.125))


def test_values_that_are_not_numbers_become_empty(tmp_path):
    pixels = bscans().astype(np.float32)
    pixels[0, 0, :2] = np.nan, np.inf
    assert pixels_of(read_scan(save_volume(tmp_path / "s.nii", pixels)))[0, 0, :3].tolist() == [0, 0, pixels[0, 0, 2]]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "I;16"])
@pytest.mark.parametrize("suffix", [".png", ".TIF"])
def test_a_grey_scan_is_the_same_in_every_picture_mode(tmp_path, mode, suffix):
    path = save_picture(tmp_path / f"b{suffix}", Image.fromarray(bscans()[0]).convert(mode))
    assert np.array_equal(pixels_of(read_scan(path)), bscans()[:1])


def test_a_colour_photograph_is_refused(tmp_path):
    with pytest.raises(InputError, match="photograph"):
        read_scan(save_picture(tmp_path / "fundus.jpg", np.full((32, 48, 3), (200, 90, 40), np.uint8)))


def test_a_printers_resolution_is_no_spacing(tmp_path):
    path = save_picture(tmp_path / "b.tif", bscans()[0], dpi=(2400, 2400))
    assert ScanInfo.of(read_scan(path)).spacing_mm == (None, None, None)


@pytest.mark.parametrize("name", WRITABLE)
@pytest.mark.parametrize("share", [0, 0.02, 0.6])
@pytest.mark.filterwarnings("ignore")
def test_a_file_that_is_cut_short_is_listed_and_fails_under_its_name(tmp_path, name, share):
    write_scan(tmp_path / name, as_scan(bscans()))
    largest = max((path for path in tmp_path.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: int(share * largest.stat().st_size)])
    (source,) = find_scans(tmp_path)
    with pytest.raises(InputError) as error:
        read_scan(source)
    assert str(error.value).startswith(str(tmp_path / name))


def test_a_header_without_its_pixel_file_names_that_file(tmp_path):
    write_scan(tmp_path / "s.mhd", as_scan(bscans()))
    assert [file.name for file in find_scans(tmp_path)[0].files] == ["s.mhd", "s.raw"]
    (tmp_path / "s.raw").unlink()
    with pytest.raises(InputError, match=r"s\.raw, which is missing"):
        read_scan(tmp_path / "s.mhd")


def huge_nifti():
    header = nibabel.Nifti1Header()
    header.set_data_shape((4096, 4096, 4096))
    return header.binaryblock + bytes(4)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.nii", huge_nifti()),
        ("s.mha", b"NDims = 3\nDimSize = 4096 4096 4096\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"),
        ("s.nrrd", b"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 4096 4096 4096\nencoding: raw\n\n"),
        ("s.vol", struct.pack("<12s3I", b"HSF-OCT-103", 4096, 4096, 4096)),
        ("s.bmp", b"BM" + struct.pack("<I4xIIiiHH24x", 0, 54, 40, 60000, 60000, 1, 24)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_scan_past_the_size_limit_is_refused_from_its_header(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="past the limit"):
        read_scan(tmp_path / name)


def test_a_time_series_is_not_a_scan(tmp_path):
    nibabel.save(nibabel.Nifti1Image(np.ones((48, 32, 5, 2), np.uint8), np.eye(4)), tmp_path / "s.nii")
    with pytest.raises(InputError, match="48×32×5×2"):
        read_scan(tmp_path / "s.nii")


@pytest.mark.parametrize(("name", "cause"), [("s.jpg", "written as"), ("s.png", "one B-scan")])
def test_a_format_that_cannot_hold_the_scan_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_scan(tmp_path / name, as_scan(bscans()))


def test_the_loader_fills_in_settings_and_its_scans_collate(tmp_path):
    loader = LoadScand("image", spacing=SPACING[:2], laterality="R")
    item = loader({"image": save_picture(tmp_path / "b.png", bscans()[0])})
    assert (ScanInfo.of(item["image"]).laterality, item["image"].pixdim[0].item()) == ("R", 0.0117)
    assert list_data_collate([item, item])["image"].shape == (2, 1, 48, 32, 1)
