from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK
from pydicom.sr.codedict import codes

from angus_oct import InputError, measure, write_dicom_results
from angus_oct.datasets.discovery import find_scans
from angus_oct.datasets.masks import NOT_GRADED, read_mask
from angus_oct.io import ScanInfo, read_scan, write_scan, write_volume
from angus_oct.io.view import View
from tests.io.mask_samples import itk_image, save_itk, save_slicer
from tests.io.samples import INFO, as_scan, bscans, mask, pixels_of, save_picture, save_volume

EMPTY = mask()
LABELS = np.stack([EMPTY, mask(1, 2), EMPTY, mask(0, 1, 2), EMPTY])
CLASSES = {"irf": 1, "srf": 2, "anomaly": 3}


@pytest.fixture
def placed(tmp_path):
    return read_scan(save_itk(tmp_path / "scan.mha", itk_image(bscans())))


@pytest.fixture
def plain(tmp_path):
    return read_scan(save_volume(tmp_path / "scan.nii", bscans()))


def read(path, scan, **options):
    return pixels_of(read_mask(path, like=scan, **options))


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
@pytest.mark.parametrize("orientation", ["LPS", "RAS", "SAL", "IRP", "PIL"])
def test_a_mask_that_itk_reoriented_lies_where_it_was_drawn(tmp_path, placed, orientation, suffix):
    path = save_itk(tmp_path / f"m{suffix}", SimpleITK.DICOMOrient(itk_image(LABELS), orientation))
    assert np.array_equal(read(path, placed), LABELS)


def test_a_mask_that_was_cropped_or_padded_is_placed_by_its_origin(tmp_path, placed):
    for image in (itk_image(LABELS)[1:30, 2:9, 1:4], SimpleITK.ConstantPad(itk_image(LABELS), (3, 2, 1), (1, 1, 1))):
        assert np.array_equal(read(save_itk(tmp_path / "m.nrrd", SimpleITK.DICOMOrient(image)), placed), LABELS)


def test_a_mask_without_a_geometry_of_its_own_is_taken_pixel_for_pixel(tmp_path, placed):
    assert np.array_equal(read(save_itk(tmp_path / "m.mha", SimpleITK.GetImageFromArray(LABELS)), placed), LABELS)
    assert np.array_equal(read(save_volume(tmp_path / "m.nii", LABELS), placed), LABELS)


def test_pictures_have_no_place_but_a_mask_drawn_on_them_in_itk_may_be_turned(tmp_path):
    turned = SimpleITK.DICOMOrient(SimpleITK.GetImageFromArray(LABELS), "RAI")
    for image in (turned, itk_image(LABELS)):
        assert np.array_equal(read(save_itk(tmp_path / "m.nrrd", image), as_scan(bscans(), ScanInfo())), LABELS)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (itk_image(LABELS, origin=(30, -2, 7)), "outside its scan"),
        (itk_image(LABELS, origin=(3, -2, 7.1)), "outside its scan"),
        (itk_image(LABELS, direction=(0, 1, 0, 0.6, 0, -0.8, -0.8, 0, -0.6)), "oblique"),
        (itk_image(LABELS[:4]), "size is 48×32×4"),
    ],
    ids=["elsewhere", "shifted", "oblique", "shorter"],
)
def test_a_mask_that_does_not_lie_on_its_scan_is_refused(tmp_path, placed, image, message):
    with pytest.raises(InputError, match=f"m.nrrd: .*{message}"):
        read(save_itk(tmp_path / "m.nrrd", image), placed)


def test_a_mask_is_turned_and_cut_like_its_scan(tmp_path):
    view = View(stored_shape=(5, 60, 40), axes=(1, 2, 0), window=(7, 3, 55, 35), upside_down=(3,))
    scan = as_scan(bscans(), replace(INFO, view=view))
    write_volume(tmp_path / "m.nii", LABELS.T[None], ScanInfo.of(scan))
    assert np.array_equal(read(tmp_path / "m.nii", scan), LABELS)


@pytest.mark.parametrize(
    ("layers", "segments"),
    [
        ([(3 - LABELS) % 3], [("Sub-retinal fluid", 1, 0), ("IRF", 2, 0), ("unused", 3, 0)]),
        ([LABELS == 2, LABELS == 1], [("srf", 1, 0), ("irf", 1, 1)]),
        ([LABELS == 2, LABELS == 1, LABELS > 0], ["srf", "irf", "anomaly"]),
        ([LABELS == 2, LABELS == 1], [("Segment_2", 1, 0), ("Segment_1", 1, 1)]),
    ],
    ids=["one layer", "two layers", "three old layers", "default names"],
)
def test_slicers_segments_are_known_by_name_in_a_cropped_file(tmp_path, plain, layers, segments):
    cropped = np.array(layers, np.uint8)[:, 1:4, 2:6, 2:24]
    path = save_slicer(tmp_path / "m.seg.nrrd", cropped, segments, start=(2, 2, 1))
    assert np.array_equal(read(path, plain, classes=CLASSES), LABELS)


def test_where_segments_overlap_the_ungraded_counts_and_then_the_smaller(tmp_path, plain):
    layers = np.array([[mask(1)] * 5, [mask(1, 1)] * 5, [mask(1, 1, 1), *[EMPTY] * 4]])
    path = save_slicer(tmp_path / "m.seg.nrrd", layers, [("srf", 1, 0), ("irf", 1, 1), ("Not graded", 1, 2)])
    assert np.array_equal(read(path, plain, classes=CLASSES), [mask(*[NOT_GRADED] * 3), *[mask(2, 1)] * 4])


def test_slicers_empty_segmentation_is_a_single_voxel(tmp_path, plain):
    path = save_slicer(tmp_path / "m.seg.nrrd", np.zeros((1, 1, 1, 1), np.uint8), [("irf", 1, 0)], start=(-9, 0, 0))
    assert np.array_equal(read(path, plain, classes=CLASSES), 0 * LABELS)


@pytest.mark.parametrize(("name", "message"), [("scar", "'scar'"), ("Segment_2", "2 without a name")])
def test_a_segment_that_is_no_class_of_the_model_is_refused(tmp_path, plain, name, message):
    path = save_slicer(tmp_path / "m.seg.nrrd", LABELS[None], [("irf", 1, 0), (name, 2, 0)])
    with pytest.raises(InputError, match=f"{message}, but the classes are irf, srf, anomaly"):
        read(path, plain, classes=CLASSES)


def test_itk_snaps_label_descriptions_name_the_values(tmp_path, plain):
    path = save_volume(tmp_path / "m.nii.gz", LABELS)
    assert np.array_equal(read(path, plain, classes=CLASSES), LABELS)
    lines = ['0 0 0 0  0 0 0 "Clear Label"', '  1 255 0 0  0.5 1 1  "SRF"', '2 0 255 0  1 1 1 "irf"']
    (tmp_path / "m.label").write_text("\r\n".join(["# ITK-SnAP Label Description File", *lines]))
    assert np.array_equal(read(path, plain, classes=CLASSES), (3 - LABELS) % 3)


def test_a_colour_volume_keeps_its_red(tmp_path, plain):
    red = SimpleITK.GetImageFromArray(np.stack([200 * (LABELS > 0), 0 * LABELS, 0 * LABELS], -1).astype(np.uint8))
    assert np.array_equal(read(save_itk(tmp_path / "m.mha", red), plain), LABELS > 0)


def save_dicom(path, pixels):
    write_scan(path, as_scan(pixels))
    return read_scan(path)


def test_our_own_dicom_segmentation_is_read_back_and_only_on_its_scan(tmp_path):
    scan = save_dicom(tmp_path / "scan.dcm", bscans())
    labels, (source,) = ScanInfo.of(scan).attach(LABELS.T[None]), find_scans(tmp_path / "scan.dcm")
    measurements = measure(labels, {"srf": 1, "irf": 2}, ScanInfo.of(scan), grid_centre="scan")
    write_dicom_results(tmp_path, source=source, image=scan, labels=labels, retina=None, measurements=measurements)
    assert np.array_equal(read(tmp_path / "seg.dcm", scan, classes=CLASSES), (3 - LABELS) % 3)
    with pytest.raises(InputError, match="made for another scan"):
        read(tmp_path / "seg.dcm", save_dicom(tmp_path / "other.dcm", bscans()[::-1].copy()))


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("with_references", [True, False])
def test_highdicoms_segmentation_without_its_empty_frames(tmp_path, kind, with_references):
    labels = LABELS[:, :31, :47]  # frames of bits then start within a byte
    scan = save_dicom(tmp_path / "scan.dcm", bscans()[:, :31, :47].copy())
    tissue = codes.SCT.Tissue
    segmentation = highdicom.seg.Segmentation(
        [pydicom.dcmread(tmp_path / "scan.dcm")],
        labels,
        kind,
        [highdicom.seg.SegmentDescription(n, name, tissue, tissue, "MANUAL") for n, name in ((1, "IRF"), (2, "SRF"))],
        *(highdicom.UID(), 1, highdicom.UID(), 1, "maker", "model", "1", "1"),
    )
    for groups in [] if with_references else segmentation.PerFrameFunctionalGroupsSequence:
        del groups.DerivationImageSequence
    segmentation.save_as(tmp_path / "seg.dcm")
    assert np.array_equal(read(tmp_path / "seg.dcm", scan, classes=CLASSES), labels)


def test_a_picture_of_the_labels_is_never_turned(tmp_path):
    scan = read_scan(save_itk(tmp_path / "scan.mha", itk_image(bscans(1))))
    assert np.array_equal(read(save_picture(tmp_path / "m.png", mask(1, 2)), scan)[0], mask(1, 2))
