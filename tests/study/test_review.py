import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image

from angus_oct import InputError, ScanInfo, read_mask, read_scan, reviewed_results
from angus_oct.cli import main
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.quantify.classes import class_styles
from tests.quantify.phantom import CLASSES, SEVEN_CLASSES
from tests.scans import pixels
from tests.study.cohorts import edit, erase_half, measured, save_eye, segment, summary

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def angus(*arguments):
    return main(list(map(str, arguments)))


def fluid(folder):
    return measured(folder)["classes"]["irf"]["pixels"]


def edit_in_slicer(path, change):
    """Slicer may crop a segmentation and number its segments anew."""
    image = SimpleITK.ReadImage(path)
    labels = change(SimpleITK.GetArrayFromImage(image).T)
    saved = SimpleITK.GetImageFromArray(np.where(labels == 1, 9, labels).T.astype(np.uint8))
    saved.CopyInformation(image)
    saved = saved[5:, 10:, 1:]
    for key in filter(lambda key: key.startswith("Segment"), image.GetMetaDataKeys()):
        saved.SetMetaData(key, "9" if key == "Segment0_LabelValue" else image.GetMetaData(key))
    SimpleITK.WriteImage(saved, path)


@pytest.fixture
def result(scans, out):
    segment(save_eye(scans / "a.vol.nii"), out)
    return out / "a.vol"


@pytest.mark.parametrize("file", ["a.dcm", "a.mha", "a.tif", "a"])
def test_the_viewers_get_the_scan_with_its_labels_names_and_colours(scans, out, file):
    segment(save_eye(scans / file), out)
    assert angus("review", out) == 0
    review = out / "a/review"
    workspace, scene = (ElementTree.parse(review / name) for name in ("review.itksnap", "review.mrml"))
    entries = [(entry.get("key"), entry.get("value")) for entry in workspace.iter("entry")]
    files = [value.removeprefix(dict(entries)["SaveLocation"] + "/") for key, value in entries if key == "AbsolutePath"]
    files += [node.get("fileName") for node in scene.iterfind("*[@fileName]")]
    image, labels, _, segments = volumes = [SimpleITK.ReadImage(review / name) for name in files]
    for volume in volumes:
        assert volume.GetSize() == tuple(map(int, dict(entries)["Dimensions"].split()))
        corner = volume.TransformIndexToPhysicalPoint((40, 100, 8))
        assert corner == pytest.approx(image.TransformIndexToPhysicalPoint((40, 100, 8)), abs=1e-4)
    assert np.array_equal(SimpleITK.GetArrayFromImage(image).T, read_scan(scans / file)[0])
    for volume in (labels, segments):
        assert np.array_equal(SimpleITK.GetArrayFromImage(volume).T, pixels(out / "a/labels.nii.gz"))
    rgb = " ".join(map(str, bytes.fromhex(class_styles(CLASSES)[0].colour[1:])))
    assert [value for key, value in entries if key == "Label"] == [*CLASSES, "not graded"] and ("Color", rgb) in entries
    assert [segments.GetMetaData(f"Segment{index}_Name") for index in range(5)] == [*CLASSES, "not graded"]


def test_a_scan_that_was_turned_for_the_network_is_corrected_as_its_file_has_it(scans, out):
    segment(save_eye(scans / "a.tif", upside_down=True), out)
    assert ScanInfo.of(read_scan(scans / "a.tif")).view.upside_down and angus("review", out / "a") == 0
    expected = erase_half(pixels(out / "a/labels.nii.gz"))
    edit_in_slicer(out / "a/review/labels.seg.nrrd", erase_half)
    (scans / "a.tif").unlink()
    angus("review", out / "a")
    assert expected.any() and np.array_equal(pixels(out / "a/labels.nii.gz"), expected)


@pytest.mark.parametrize("file", ["labels.nii.gz", "review/labels.nii.gz", "review/labels.seg.nrrd"])
def test_a_correction_is_the_result_and_no_model_replaces_it(scans, out, result, file):
    angus("review", result)
    expected = erase_half(pixels(result / "labels.nii.gz"))
    assert 0 < expected.sum() < fluid(result)
    (edit_in_slicer if file.endswith("nrrd") else edit)(result / file, erase_half)
    for options, done in (({}, []), ({"model": "second", "classes": SEVEN_CLASSES, "finds": "shrm"}, ["a.vol"])):
        assert segment(scans, out, **options).done == done
        row = summary(out)["a.vol"]
        assert (row["corrected"], row["reviewed"], row["model"]) == ("True", "True", "first")
        assert int(row["irf_pixels"]) == expected.sum() and "shrm_pixels" not in row
        for labels in ("labels.nii.gz", "review/labels.nii.gz"):
            assert np.array_equal(pixels(result / labels), expected)
    assert (result / "report.html").exists() and not list(result.glob("edited-*"))


def test_labels_that_are_saved_unchanged_are_no_correction(scans, out, result):
    angus("review", result)
    for file in ("labels.nii.gz", "review/labels.nii.gz"):
        edit(result / file, lambda labels: labels)
    segment(scans, out)
    assert not measured(result)["corrected"] and not measured(result)["reviewed"]
    edit(result / "labels.nii.gz", lambda labels: np.roll(labels, 1, 0))
    segment(scans, out)
    assert measured(result)["corrected"]


def test_accepted_labels_outlast_a_new_model_until_they_are_deleted(scans, out, result):
    before = fluid(result)
    assert angus("review", result, "--accept") == 0
    assert (summary(out)["a.vol"]["reviewed"], summary(out)["a.vol"]["corrected"]) == ("True", "False")
    assert not segment(save_eye(scans / "b.nii", 1.2), out, model="second", finds="srf").failures
    segment(scans, out, model="second", finds="srf")
    assert fluid(result) == before
    (result / "labels.nii.gz").unlink()
    segment(scans, out, model="second", finds="srf")
    assert fluid(result) == 0 and not measured(result)["reviewed"]


def test_a_correction_that_began_under_an_older_model_keeps_that_models_classes(scans, out, result):
    angus("review", result)
    segment(scans, out, model="second", classes=SEVEN_CLASSES)
    edit(result / "review/labels.nii.gz", lambda labels: labels * CLASSES["anomaly"])
    segment(scans, out, model="second", classes=SEVEN_CLASSES)
    assert [name for name, figures in measured(result)["classes"].items() if figures["pixels"]] == ["anomaly"]


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"labels.nii.gz": lambda labels: labels * 9}, "9"),
        ({"labels.nii.gz": lambda labels: labels[:, :, :3]}, "size"),
        ({"labels.nii.gz": erase_half, "review/labels.nii.gz": np.zeros_like}, "in different ways"),
    ],
)
def test_a_correction_that_cannot_be_measured_fails_its_scan_and_stays(scans, out, result, edits, cause):
    angus("review", result)
    for file, change in edits.items():
        edit(result / file, change)
    before = [(result / file).read_bytes() for file in edits]
    assert cause in segment(scans, out, model="second").failures["a.vol"]
    assert cause in summary(out)["a.vol"]["error"] and str(out) not in summary(out)["a.vol"]["error"]
    assert [(result / file).read_bytes() for file in edits] == before


def test_a_correction_is_measured_anew_when_the_list_mends_its_spacing(scans, out):
    for picture in save_eye(scans / "eye").iterdir():
        Image.open(picture).save(picture)  # without the spacing that we note in it
    volumes = []
    for between in (0.4, 0.8):
        (scans / "study.csv").write_text(f"image,lateral_mm,axial_mm,bscan_mm\neye,0.1333,0.008,{between}\n")
        assert not segment(scans / "study.csv", out).failures
        edit(out / "eye/labels.nii.gz", erase_half)
        angus("review", out / "eye")
        volumes.append(measured(out / "eye")["classes"]["irf"]["volume_nl"])
    assert volumes[1] == pytest.approx(2 * volumes[0]) and measured(out / "eye")["corrected"]


def test_the_dicom_objects_follow_a_correction(scans, out):
    segment(save_eye(scans / "a.dcm"), out, dicom=True)
    edit(out / "a/labels.nii.gz", erase_half)
    segment(save_eye(scans / "b.nii", 1.2), out)
    assert np.count_nonzero(pydicom.dcmread(out / "a/seg.dcm").pixel_array) == pixels(out / "a/labels.nii.gz").sum()
    assert summary(out)["a"]["corrected"] == "True"


@pytest.mark.parametrize("file", ["a.tif", "a.dcm"])
def test_reviewed_results_come_with_scan_and_ungraded_parts_also_on_another_computer(scans, out, monkeypatch, file):
    save_eye(scans / file), save_eye(scans / "b.nii", 1.2)
    (scans / "study.csv").write_text(f"image,patient\n{file},P1\nb.nii,P2\n")
    segment(scans / "study.csv", out)
    before, original = fluid(out / "P1"), read_scan(scans / file)
    angus("review", out / "P1")
    elsewhere = shutil.copytree(out, Path("elsewhere"), copy_function=shutil.copyfile)
    for folder in (out, elsewhere):
        edit_in_slicer(folder / "P1/review/labels.seg.nrrd", lambda labels: labels | 255 * (np.arange(9) == 4))
        (reviewed,) = reviewed_results(folder)
        scan = read_scan(reviewed.scan)
        labels = read_mask(reviewed.labels, like=scan, classes=reviewed.classes)
        assert (reviewed.patient, reviewed.corrected, fluid(folder / "P1")) == ("P1", False, before)
        assert np.array_equal(scan, original) and (labels[0, 5:, 10:, 4] == NOT_GRADED).all() and (labels == 1).any()
        assert (reviewed.scan.path == scans / file) == (folder == out) and not list(folder.glob("*/edited-*"))
        monkeypatch.setenv("ANGUS_SECRET_FILE", "another secret")
    assert angus("review", elsewhere / "P2") == 1


def test_training_is_told_of_a_correction_that_cannot_be_read(out, result):
    (result / "labels.nii.gz").write_text("cut short")
    with pytest.raises(InputError, match="labels cannot be measured"):
        reviewed_results(out)


def test_a_correction_of_version_0_1_is_measured_without_its_scan_and_outlasts_the_upgrade(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/made-by-0.1.1.zip", tmp_path)
    results, old = Path("results"), measured(Path("results/patient001"))
    (results / "patient001").rename(results / "P1")
    with (results / "summary.csv").open("a") as file:
        file.write(f"lost,failed,{tmp_path}/Smith/lost.nii: it is empty\n")
    edit(results / "P1/labels.nii.gz", lambda labels: (labels == 1) * old["classes"]["anomaly"]["label"])
    angus("compare", results, "-o", "change")
    assert measured(results / "P1")["corrected"] and not (results / "P1/report.html").exists()
    assert angus("segment", "data/images", "-o", results) == 0
    new = measured(results / "P1")
    assert (new["model"], new["classes"].keys()) == (old["model"], old["classes"].keys())
    assert new["classes"]["anomaly"]["volume_nl"] == old["classes"]["irf"]["volume_nl"]
    rows = summary(results)
    assert [rows[name]["corrected"] for name in ("P1", "patient002")] == ["True", "False"]
    assert rows["lost"]["error"] == "it is empty" and (results / "P1/report.html").exists()
    assert json.loads((results / "patient002/result.json").read_bytes())["recipe"]["model"] != old["model"]


def test_deleted_labels_are_never_taken_for_empty_ones(scans, out, result, capsys):
    before = fluid(result)
    (result / "labels.nii.gz").unlink()
    assert angus("review", result) == angus("review", result, "--accept") == 1
    assert capsys.readouterr().err.count("labels.nii.gz is missing") == 2 and not (result / "review").exists()
    segment(scans, out)
    assert fluid(result) == before > 0 and not measured(result)["reviewed"]


@pytest.mark.parametrize("marks", [0, NOT_GRADED])
def test_what_a_viewer_saved_lies_over_the_models_labels_if_the_results_own_are_deleted(scans, out, result, marks):
    before = fluid(result)
    angus("review", result, "--accept")
    edit(result / "review/labels.nii.gz", lambda labels: labels | marks * (np.arange(9) == 4))
    (result / "labels.nii.gz").unlink()
    assert not segment(scans, out).failures and fluid(result) == before and not measured(result)["corrected"]


def test_a_review_does_not_make_the_loss_of_other_files_lasting(scans, out, result):
    angus("review", result)
    edit(result / "review/labels.nii.gz", lambda labels: labels | NOT_GRADED * (np.arange(9) == 4))
    angus("review", result)
    (result / "graded.nii.gz").unlink(), (result / "retina.nii.gz").unlink()
    angus("review", result, "--accept")
    segment(scans, out)
    assert (pixels(result / "graded.nii.gz")[..., 4] == NOT_GRADED).all() and summary(out)["a.vol"]["thickness_C0_um"]


@pytest.mark.parametrize("edited", [True, False])
def test_another_scans_folder_for_review_is_refused(scans, out, result, edited):
    segment(save_eye(scans / "b.nii", 1.2), out)
    before = fluid(out / "b")
    angus("review", result)
    if edited:
        edit(result / "review/labels.nii.gz", erase_half)
    shutil.copytree(result / "review", out / "b/review")
    assert angus("review", out / "b", "--accept") == 1
    for model in ("first", "second"):
        assert "another scan" in segment(scans, out, model=model).failures["b"] and fluid(out / "b") == before
    shutil.rmtree(out / "b/review")
    assert not segment(scans, out, model="second").failures and not measured(out / "b")["reviewed"]


@pytest.mark.parametrize(("inside", "path"), [(".", "."), ("review", "..")])
def test_a_result_is_reviewed_from_inside_its_folder(out, result, monkeypatch, inside, path):
    angus("review", result)
    monkeypatch.chdir(result / inside)
    edit(result / "review/labels.nii.gz", erase_half)
    assert angus("review", path) == 0 and angus("review", path, "--accept") == 0
    assert summary(out)["a.vol"]["corrected"] == "True" and Path.cwd() == (result / inside).resolve()
    assert "a.vol" in (result / "review/review.mrml").read_text()
