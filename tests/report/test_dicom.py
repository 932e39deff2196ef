import copy
import json
import shutil
import socket
import subprocess
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.sr.codedict import codes
from pydicom.tag import Tag
from pydicom.uid import generate_uid

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_scan, write_scan
from angus_oct.io.formats.dicom_files import Frame
from angus_oct.quantify import measure
from angus_oct.report import write_dicom_results
from angus_oct.simulate import simulate_volume
from tests.quantify.phantom import CLASSES, Phantom

ORTHANC = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")
PATIENT = "Müller^Jürgen"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def labels_of(pixels):
    """Stands in for a model. The labels follow from the noise, so no two frames have the same."""
    return np.where(pixels > 215, pixels % 3 + 1, 0).astype(np.uint8)


def as_written(dataset):
    return [dataset]


def shuffled(dataset):
    order = np.random.default_rng(0).permutation(dataset.NumberOfFrames)
    dataset.PixelData = dataset.pixel_array[order].tobytes()
    dataset.PerFrameFunctionalGroupsSequence = [dataset.PerFrameFunctionalGroupsSequence[index] for index in order]
    return [dataset]


def without_positions(dataset):
    del dataset.FrameOfReferenceUID, dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence
    for groups in dataset.PerFrameFunctionalGroupsSequence:
        del groups.PlanePositionSequence
    return [dataset]


def bare(dataset):
    del dataset.PatientBirthDate, dataset.PatientSex, dataset.AccessionNumber, dataset.StudyID, dataset.ImageLaterality
    shared = dataset.SharedFunctionalGroupsSequence[0]
    del shared.PixelMeasuresSequence, shared.FrameAnatomySequence
    return without_positions(dataset)


def radial(dataset):
    del dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence
    for index, groups in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        x, z = np.cos(index / 3).round(6), np.sin(index / 3).round(6)
        groups.PlaneOrientationSequence = [pydicom.Dataset()]
        groups.PlaneOrientationSequence[0].ImageOrientationPatient = [x, 0, z, 0, 1, 0]
        groups.PlanePositionSequence[0].ImagePositionPatient = [-x, 0, -z]
    return [dataset]


def series(dataset):
    instances = []
    for index, pixels in enumerate(dataset.pixel_array):
        instance = copy.deepcopy(dataset)
        instance.SOPInstanceUID, instance.InstanceNumber = generate_uid(), index + 1
        instance.NumberOfFrames, instance.PixelData = 1, pixels.tobytes()
        instance.PerFrameFunctionalGroupsSequence = [dataset.PerFrameFunctionalGroupsSequence[index]]
        instances.append(instance)
    return instances[::-1]


def turned(dataset):
    """Upside down, as its header says."""
    dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence[0].ImageOrientationPatient = [1, 0, 0, 0, -1, 0]
    dataset.PixelData = dataset.pixel_array[:, ::-1].tobytes()
    return [dataset]


def only_oriented(dataset):
    shared = dataset.SharedFunctionalGroupsSequence[0]
    plane = shared.PlaneOrientationSequence
    without_positions(dataset)
    shared.PlaneOrientationSequence, plane[0].ImageOrientationPatient = plane, [0.8, 0.6, 0, 0, 0, -1]
    return [dataset]


def without_a_frame_of_reference(dataset):
    del dataset.FrameOfReferenceUID
    return [dataset]


def one_bscan(dataset):
    return series(dataset)[:1]


@dataclass
class Results:
    sources: list[Path]
    paths: list[Path]
    measurements: dict

    def read(self):
        return [pydicom.dcmread(path) for path in self.paths]


def save_source(folder, variant):
    phantom = Phantom(shape=(61, 126, 9), laterality="L", patient_key="P17", acquired="2026-03-02T10:11:12")
    folder.mkdir()
    write_scan(folder.parent / "template.dcm", phantom.volumes()["image"])
    dataset = pydicom.dcmread(folder.parent / "template.dcm")
    dataset.SpecificCharacterSet, dataset.PatientName, dataset.PatientBirthDate = "ISO_IR 100", PATIENT, "19500607"
    for index, instance in enumerate(variant(dataset)):
        instance.save_as(folder / f"{index}.dcm", enforce_file_format=True)
    return folder


def segment(source_folder, output, *, classes=CLASSES, model="model", **options):
    (source,) = find_scans(source_folder)
    image = read_scan(source)
    info, pixels = ScanInfo.of(image), image.numpy()
    labels = info.attach(labels_of(pixels).clip(max=len(classes)))
    retina = info.attach((pixels > 50).astype(np.uint8))
    retina[:, :, :40] = retina[:, :, 110:] = 0
    volumes = {"image": image, "labels": labels, "retina": retina}
    measurements = measure(classes=classes, info=info, model=model, **volumes, **options)
    paths = write_dicom_results(output, source=source, measurements=measurements, **volumes)
    return Results(list(source.files), paths, measurements)


@pytest.fixture(
    scope="module",
    params=[
        as_written,
        shuffled,
        without_positions,
        bare,
        radial,
        series,
        one_bscan,
        turned,
        only_oriented,
        without_a_frame_of_reference,
    ],
)
def results(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dicom")
    return segment(save_source(folder / "in", request.param), folder / "out")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dicom")
    return segment(save_source(folder / "in", as_written), folder / "out")


def validation_errors(path):
    run = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace", check=False)
    assert any(iod in run.stderr for iod in ("Segmentation", "ComprehensiveSR", "EncapsulatedPDF"))
    return [line for line in run.stderr.splitlines() if line.startswith("Error")]


@needs("dciodvfy")
def test_the_validator_finds_no_error(results):
    assert [validation_errors(path) for path in results.paths] == [[], [], []]


def test_every_frame_reads_back_as_the_labels_of_the_frame_it_names(results):
    sources = {dataset.SOPInstanceUID: dataset for dataset in map(pydicom.dcmread, results.sources)}
    segmentation = results.read()[0]
    seen = set()
    for pixels, groups in zip(segmentation.pixel_array, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        (item,) = groups.DerivationImageSequence[0].SourceImageSequence
        source, index = sources[item.ReferencedSOPInstanceUID], item.get("ReferencedFrameNumber", 1) - 1
        label = groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        np.testing.assert_array_equal(pixels, labels_of(source.pixel_array.reshape(-1, 126, 61)[index]) == label)
        seen.add((source.SOPInstanceUID, index, label))
        if "ImageComments" not in segmentation:
            assert segmentation.FrameOfReferenceUID == source.FrameOfReferenceUID
        for plane in ("Position", "Orientation"):
            field = (f"Plane{plane}Sequence", f"Image{plane}Patient")
            if own := Frame(source, index + 1).get(*field):
                assert Frame(segmentation, len(seen)).get(*field) == pytest.approx(list(own))
    assert len(seen) == len(CLASSES) * results.measurements["shape"][2]
    assert {item.SegmentLabel: item.SegmentNumber for item in segmentation.SegmentSequence} == CLASSES
    assert segmentation.SegmentationType == "BINARY"


def test_each_result_is_in_the_study_and_names_the_eye_and_its_purpose(results):
    source = pydicom.dcmread(results.sources[0])
    eye = "Left eye" if "ImageLaterality" in source else "Eye unknown"
    for result in results.read():
        assert (result.StudyInstanceUID, result.PatientID) == (source.StudyInstanceUID, "P17")
        assert (result.PatientName, result.PatientBirthDate) == (PATIENT, source.get("PatientBirthDate", ""))
        assert eye in result.SeriesDescription and "research use only" in result.SeriesDescription


@pytest.mark.parametrize(
    "store", [lambda pixels: pixels.swapaxes(1, 2), lambda pixels: np.concatenate([pixels[:2], pixels[2:, ::-1]])]
)
def test_the_segmentation_of_a_turned_scan_lies_on_the_stored_frames(tmp_path, store):
    pixels = store(simulate_volume(seed=0, shape=(256, 248, 4)).scan.numpy()[0].T)
    write_scan(tmp_path / "s.dcm", ScanInfo().attach(pixels.T[None].copy()))
    results, source = segment(tmp_path / "s.dcm", tmp_path / "out"), pydicom.dcmread(tmp_path / "s.dcm")
    labels = highdicom.seg.segread(results.paths[0]).get_pixels_by_source_frame(
        source.SOPInstanceUID, [1, 2, 3, 4], combine_segments=True
    )
    assert any("turned" in warning for warning in results.measurements["warnings"])
    np.testing.assert_array_equal(labels, labels_of(pixels))


def test_nominal_geometry_is_declared_and_unknown_spacing_is_left_out(tmp_path):
    segmentation, report, _ = segment(save_source(tmp_path / "in", bare), tmp_path / "out").read()
    assert "nominal" in segmentation.ImageComments
    assert any(element.keyword == "TextValue" and "nominal" in element.value for element in report.iterall())
    assert "PixelSpacing" not in {element.keyword for element in segmentation.iterall()}


def test_nominal_positions_keep_the_scans_distances(tmp_path):
    segmentation = segment(save_source(tmp_path / "in", without_positions), tmp_path / "out").read()[0]
    volume = highdicom.seg.Segmentation.from_dataset(segmentation).get_volume(combine_segments=True)
    assert volume.spacing == pytest.approx((0.8, 0.008, 6.4 / 61))


def test_highdicom_reads_the_segmentation_by_source_frame(plain):
    source = pydicom.dcmread(plain.sources[0])
    labels = highdicom.seg.segread(plain.paths[0]).get_pixels_by_source_frame(
        source.SOPInstanceUID, list(range(1, 10)), combine_segments=True
    )
    np.testing.assert_array_equal(labels, labels_of(source.pixel_array))


def test_the_structured_report_holds_the_measurements(plain):
    report = highdicom.sr.srread(plain.paths[1]).content
    groups = report.get_volumetric_roi_measurement_groups()
    assert [group.tracking_identifier for group in groups] == list(CLASSES)
    for group, figures in zip(groups, plain.measurements["classes"].values(), strict=True):
        (volume,) = group.get_measurements(name=codes.SCT.Volume)
        assert (volume.value, volume.unit.value) == (pytest.approx(figures["volume_nl"]), "nL")
        values = {one.name.value: one.value for one in group.get_measurements()}
        assert values["volume-T1"] == pytest.approx(figures["etdrs_nl"]["T1"])
        assert group.referenced_segment.referenced_segment_numbers == [figures["label"]]
        assert group.referenced_segment.referenced_sop_instance_uid == plain.read()[0].SOPInstanceUID
        assert group.finding_sites[0].laterality == codes.SCT.Left
    (thickness,) = report.get_image_measurement_groups()
    values = {one.name.value: one.value for one in thickness.get_measurements()}
    assert values["57109-1"] == pytest.approx(plain.measurements["retina_thickness_um"]["C0"])


@needs("pdftotext")
def test_the_pdf_holds_the_report(plain):
    document = plain.read()[2]
    pdf = document.EncapsulatedDocument[: document.EncapsulatedDocumentLength]
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    volume = f"{plain.measurements['classes']['irf']['volume_nl']:.0f} nL"
    for expected in ("Müller Jürgen", "Left eye (OS)", "Research use only", volume, "ETDRS sectors"):
        assert expected in text


@needs("dciodvfy")
@needs("pdftotext")
def test_layers_seven_classes_and_the_review_reach_the_objects(plain, tmp_path):
    (source,) = find_scans(plain.sources[0].parent)
    phantom = Phantom(shape=(61, 126, 9), laterality="L", layered=True, pit_um=0, acquired="2026-03-02T10:11:12")
    for index, name in enumerate(phantom.classes):
        phantom.add(name, at=(0.8 * index - 2.4, 2.4))

    def write(**remarks):
        measurements = phantom.measure(**remarks)
        paths = write_dicom_results(tmp_path, source=source, measurements=measurements, **phantom.volumes())
        assert [validation_errors(path) for path in paths] == [[], [], []]
        _, report, document = map(pydicom.dcmread, paths)
        pdf = subprocess.run(
            ["pdftotext", "-", "-"], input=document.EncapsulatedDocument, capture_output=True, check=True
        )
        comments = " ".join(element.value for element in report.iterall() if element.keyword == "TextValue")
        return comments, pdf.stdout.decode().rstrip("\f").split("\f")

    comments, sheets = write(review_score=0.7, review_reasons=["The PED is in doubt."])
    assert all(said in comments and said in sheets[0] for said in ("Review score 0.70", "The PED is in doubt."))
    comments, sheets = write(corrected=True)
    assert "A user corrected" in comments and "Ganglion cell layer" in sheets[-1]
    assert all("Left eye (OS) · 2026-03-02 10:11 · Corrected" in sheet for sheet in sheets)
    report = highdicom.sr.srread(tmp_path / "sr.dcm").content
    assert len({group.finding_type.value for group in report.get_volumetric_roi_measurement_groups()}) == 7
    groups = {group.tracking_identifier: group for group in report.get_image_measurement_groups()}
    assert len(groups) == 11
    assert {one.name.value: one.value for one in groups["GCL"].get_measurements()}["thickness-N1"] == 32


def test_uids_follow_the_source_the_model_and_the_content(plain, tmp_path):
    def uids(results):
        return [
            {result[keyword].value for result in results.read()} for keyword in ("SeriesInstanceUID", "SOPInstanceUID")
        ]

    source = plain.sources[0].parent
    series_uids, instance_uids = uids(plain)
    assert len(series_uids | instance_uids) == 6
    assert uids(segment(source, tmp_path)) == [series_uids, instance_uids]
    other_series, other_instances = uids(segment(source, tmp_path, grid_centre="scan"))
    assert other_series == series_uids and not other_instances & instance_uids
    assert not uids(segment(source, tmp_path, model="another"))[0] & series_uids


@needs("dciodvfy")
def test_a_single_class_with_an_awkward_name_is_valid(plain, tmp_path):
    results = segment(plain.sources[0].parent, tmp_path, classes={"Ödem\\<b> " + "very " * 15: 1}, model=None)
    assert [validation_errors(path) for path in results.paths] == [[], [], []]
    assert results.read()[0].SegmentSequence[0].SegmentLabel.startswith("Ödem <b> very")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("filler", [b"ANONYMIZED", b"0000000000", b"", "Jörg Müß!!".encode("cp1252")])
def test_an_anonymised_header_gets_its_results(plain, tmp_path, filler):
    dataset = pydicom.dcmread(plain.sources[0])
    texts = ("PatientName", "PatientID", "PatientSex", "PatientAge", "PatientWeight", "StudyID", "Manufacturer")
    times = ("PatientBirthDate", "StudyDate", "StudyTime", "AcquisitionDateTime", "ContentDate", "AcquisitionDate")
    others = ("SeriesNumber", "InstanceNumber", "ReferringPhysicianName", "AccessionNumber", "ReferencedStudySequence")
    for keyword in (*texts, *times, *others, "LossyImageCompression", "LossyImageCompressionRatio"):
        tag, vr = Tag(keyword), dictionary_VR(keyword).replace("SQ", "LO")
        dataset[tag] = RawDataElement(tag, vr, len(filler), filler, 0, False, True)
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.set_original_encoding(False, True, ["UTF8"])  # so that the bytes are written as they are
    dataset.save_as(tmp_path / "s.dcm")
    results = segment(tmp_path / "s.dcm", tmp_path / "out")
    assert results.measurements["classes"] == plain.measurements["classes"]
    assert {result.StudyInstanceUID for result in results.read()} == {dataset.StudyInstanceUID}


def test_a_source_without_a_study_is_refused(tmp_path):
    def without_study(dataset):
        del dataset.StudyInstanceUID
        return [dataset]

    with pytest.raises(InputError, match="no StudyInstanceUID"):
        segment(save_source(tmp_path / "in", without_study), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def orthanc(tmp_path):
    """Calls the REST API of an Orthanc of the test's own, which answers on loopback only."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "Name": tmp_path.name,
        "StorageDirectory": str(tmp_path / "archive"),
        "HttpPort": port,
        "HttpBindAddresses": ["127.0.0.1"],
        "RemoteAccessAllowed": False,
        "DicomServerEnabled": False,
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, data=None):
        with direct.open(f"http://127.0.0.1:{port}/{path}", data, timeout=30) as response:
            return json.load(response)

    log = tmp_path / "orthanc.log"
    with log.open("w") as output, subprocess.Popen([ORTHANC, tmp_path / "orthanc.json"], stderr=output) as server:
        try:
            deadline = time.monotonic() + 60
            while "Orthanc has started" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield call
        finally:
            server.kill()


@pytest.mark.skipif(not ORTHANC, reason="Orthanc is not installed")
def test_an_archive_files_the_results_in_the_study_once(plain, orthanc, tmp_path):
    stored = [orthanc("instances", path.read_bytes())["Status"] for path in [*plain.sources, *plain.paths]]
    rerun = segment(plain.sources[0].parent, tmp_path / "rerun")
    stored += [orthanc("instances", path.read_bytes())["Status"] for path in rerun.paths]
    assert stored == ["Success"] * 4 + ["AlreadyStored"] * 3
    (study,) = orthanc("studies")
    modalities = [one["MainDicomTags"]["Modality"] for one in orthanc(f"studies/{study}/series")]
    assert sorted(modalities) == ["DOC", "OPT", "SEG", "SR"]
