"""Formats that may hold any array: what order and scale it has, and that none is read in part."""

import gzip
import tracemalloc
from itertools import permutations

import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from PIL import Image

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_scan, write_volume
from angus_oct.simulate import simulate_volume
from tests.io.samples import SPACING, bscans, linear, pixels_of, save_volume


@pytest.fixture(scope="module")
def retina():
    return pixels_of(simulate_volume(seed=0, shape=(256, 496, 2)).scan).clip(1, 250)


def save_with_itk(path, pixels, spacing=SPACING, *, compress=False):
    image = SimpleITK.GetImageFromArray(pixels, isVector=pixels.ndim == 4)
    image.SetSpacing(spacing)
    image.SetOrigin((3, -2, 1))
    SimpleITK.WriteImage(image, path, compress)
    return path


@pytest.mark.parametrize("name", ["s.nii.gz", "s.nrrd"])
@pytest.mark.parametrize("axes", [axes for axes in permutations(range(3)) if axes[2] != 2])
def test_the_spacing_tells_the_order_of_the_axes_and_results_keep_the_files(tmp_path, name, axes):
    stored = bscans().T.transpose(axes).T
    scan = read_scan(save_with_itk(tmp_path / name, stored, [SPACING[axis] for axis in axes]))
    assert np.array_equal(pixels_of(scan), bscans())
    assert ScanInfo.of(scan).spacing_mm == pytest.approx(SPACING)
    write_volume(tmp_path / "labels.nii.gz", scan, ScanInfo.of(scan))
    source, result = (SimpleITK.ReadImage(tmp_path / file) for file in (name, "labels.nii.gz"))
    assert np.array_equal(SimpleITK.GetArrayFromImage(source - result), np.zeros_like(stored))


@pytest.mark.parametrize("stated", [(1, 1, 1), (11.7, 3.9, 125), (0.02, 0.005, 0.2)])
def test_results_lie_on_a_source_whose_spacing_is_wrong(tmp_path, stated):
    scan = read_scan(save_with_itk(tmp_path / "s.mha", bscans(), stated), spacing=SPACING, override=True)
    write_volume(tmp_path / "labels.nii.gz", scan, ScanInfo.of(scan))
    assert SimpleITK.ReadImage(tmp_path / "labels.nii.gz").GetSpacing() == pytest.approx(stated)
    assert ScanInfo.of(read_scan(tmp_path / "labels.nii.gz")).spacing_mm == SPACING


@pytest.mark.parametrize(("qform", "sform"), [(0, 0), (1, 0), (0, 2), (1, 1), (1, 2)])
@pytest.mark.parametrize("scale", [1, 2])
def test_results_follow_itks_choice_among_a_niftis_geometries(tmp_path, qform, sform, scale):
    image = nibabel.Nifti1Image(bscans().T, None)
    image.header.set_qform(np.diag([*SPACING, 1]), qform)
    image.header.set_sform(nibabel.affines.from_matvec(np.diag(SPACING) * [-scale, 1, 1], [9, 8, 7]), sform)
    nibabel.save(image, tmp_path / "s.nii")
    scan = read_scan(tmp_path / "s.nii")
    write_volume(tmp_path / "labels.nii.gz", scan, ScanInfo.of(scan))
    source, result = (SimpleITK.ReadImage(tmp_path / name) for name in ("s.nii", "labels.nii.gz"))
    assert not SimpleITK.GetArrayFromImage(source - result).any()
    assert ScanInfo.of(scan).spacing_mm == (None if sform and scale > 1 else 0.0117, 0.0039, 0.125)


def test_a_copy_that_another_program_mirrored_loses_its_directions(tmp_path):
    nibabel.save(nibabel.load(save_volume(tmp_path / "s.nii", bscans())).slicer[::-1], tmp_path / "mirrored.nii")
    info = ScanInfo.of(read_scan(tmp_path / "mirrored.nii"))
    assert (info.laterality, info.lateral_direction, info.spacing_mm) == ("L", None, pytest.approx(SPACING))


@pytest.mark.parametrize("empty", [0, 2, np.finfo(np.float32).max])
def test_heidelbergs_linear_intensities_give_its_display_greys(tmp_path, retina, empty):
    intensities, expected = linear(retina), retina.copy()
    intensities[:, :40], expected[:, :40] = empty, 0
    scan = read_scan(save_volume(tmp_path / "s.nii", intensities))
    assert np.array_equal(pixels_of(scan), expected)
    assert "linear" in ScanInfo.of(scan).warnings[0]


@pytest.mark.parametrize("stored", [lambda values: values * 1e-6, lambda values: (values * 60000).astype(np.uint16)])
def test_linear_intensities_of_any_scale_become_display_greys(tmp_path, retina, stored):
    greys = pixels_of(read_scan(save_with_itk(tmp_path / "s.mha", stored(linear(retina)))))
    assert np.corrcoef(greys.ravel(), retina.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    "change",
    [lambda greys: greys / 255, lambda greys: (greys - 70).clip(0), lambda greys: np.pad(greys, [(0,), (700,), (0,)])],
    ids=["0 to 1", "raised contrast", "deep window"],
)
def test_display_greys_in_floats_stay_as_they_are(tmp_path, retina, change):
    greys = change(retina.astype(np.float32))
    assert np.array_equal(pixels_of(read_scan(save_volume(tmp_path / "s.nii", greys))), greys)


@pytest.mark.parametrize(
    "stored", [bscans(), bscans()[0], bscans()[None], np.stack([bscans()] * 3, -1), np.asfortranarray(bscans())]
)
def test_a_numpy_array_is_a_stack_of_pictures(tmp_path, stored):
    np.save(tmp_path / "s.npy", stored)
    np.save(tmp_path / "surfaces.npy", np.zeros((3, 48)))
    np.save(tmp_path / "settings.npy", {"eye": "R"})
    assert np.array_equal(pixels_of(read_scan(tmp_path)), bscans(1) if stored.ndim == 2 else bscans())
    with pytest.raises(InputError, match="real numbers"):
        read_scan(tmp_path / "settings.npy")


@pytest.mark.parametrize(("unit", "factor"), [("mm", 1), ("micron", 1000), ("\\u00B5m", 1000), ("inch", None)])
def test_imagejs_calibration_is_the_spacing(tmp_path, unit, factor):
    lateral, axial, between = np.multiply(SPACING, factor or 1).tolist()
    metadata = {"axes": "ZYX", "unit": unit, "spacing": between}
    tifffile.imwrite(tmp_path / "s.tif", bscans(), imagej=True, resolution=(1 / lateral, 1 / axial), metadata=metadata)
    scan = read_scan(tmp_path / "s.tif")
    assert np.array_equal(pixels_of(scan), bscans())
    assert ScanInfo.of(scan).spacing_mm == (pytest.approx(SPACING) if factor else (None, None, None))


def test_an_ome_tiff_has_its_spacing_too(tmp_path):
    sizes = {f"PhysicalSize{axis}": 1000 * mm for axis, mm in zip("XYZ", SPACING, strict=True)}
    tifffile.imwrite(tmp_path / "s.tif", bscans(), ome=True, metadata={"axes": "ZYX", **sizes})
    assert ScanInfo.of(read_scan(tmp_path / "s.tif")).spacing_mm == pytest.approx(SPACING)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((5, 2), {"imagej": True, "metadata": {"axes": "ZCYX"}}),
        ((2, 5), {"ome": True, "metadata": {"axes": "TZYX"}}),
        ((2, 5), {}),
        ((10,), {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}),
    ],
)
def test_a_tiff_of_several_volumes_or_with_hidden_pages_is_refused(tmp_path, shape, options):
    tifffile.imwrite(tmp_path / "s.tif", bscans(10).reshape(*shape, 32, 48), **options)
    with pytest.raises(InputError, match=r"not one volume|describes 10"):
        read_scan(tmp_path / "s.tif")


def test_every_frame_of_an_animated_png_is_read(tmp_path):
    first, *others = map(Image.fromarray, bscans())
    first.save(tmp_path / "s.png", save_all=True, append_images=others)
    assert np.array_equal(pixels_of(read_scan(tmp_path / "s.png")), bscans())


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("name", ["s.mhd", "s.mha", "s.nrrd", "s.nhdr"])
def test_a_text_header_that_counts_too_few_bscans_is_refused(tmp_path, name, compress):
    path = save_with_itk(tmp_path / name, bscans(), compress=compress)
    assert np.array_equal(pixels_of(read_scan(path)), bscans())
    path.write_bytes(path.read_bytes().replace(b"48 32 5", b"48 32 4"))
    with pytest.raises(InputError, match="holds more"):
        read_scan(path)


@pytest.mark.parametrize("name", ["s.nii", "s.nii.gz", "s.npy"])
def test_a_second_volume_behind_the_first_is_not_overlooked(tmp_path, name):
    path = tmp_path / name
    np.save(path, bscans()) if name == "s.npy" else save_volume(path, bscans())
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(InputError, match="holds more"):
        read_scan(find_scans(path)[0])


def test_three_similar_bscans_are_not_taken_for_the_colours_of_one(tmp_path):
    channels = 200 + np.moveaxis(bscans(3), 0, -1)[None] // 16
    with pytest.raises(InputError, match="3 different values"):
        read_scan(save_with_itk(tmp_path / "s.nrrd", channels))


@pytest.mark.parametrize(("name", "pack"), [("s.nii", bytes), ("s.nii.gz", gzip.compress)])
def test_a_header_alone_claims_no_memory(tmp_path, name, pack):
    header = nibabel.Nifti1Header()
    header.set_data_shape((1024, 1024, 500))
    (tmp_path / name).write_bytes(pack(header.binaryblock + bytes(700)))
    tracemalloc.start()
    with pytest.raises(InputError, match="cut short"):
        read_scan(tmp_path / name)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**7
