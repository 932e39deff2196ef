from dataclasses import replace

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from angus_oct.cli import main
from angus_oct.io import ScanInfo, write_scan
from angus_oct.simulate import simulate_volume

STUDY = "1.2.826.0.1.3680043.8.498.1"


def write_eye(path, *, laterality, seed):
    scan = simulate_volume(seed=seed, shape=(256, 496, 2), spacing=(0.0234, 0.0039, 0.1), laterality=laterality).scan
    info = replace(ScanInfo.of(scan), patient_key="P1", acquired="2024-03-01T10:00:00")
    write_scan(path.with_suffix(".dcm"), info.attach(scan))
    dataset = pydicom.dcmread(path.with_suffix(".dcm"))
    dataset.StudyInstanceUID = STUDY
    path.with_suffix(".dcm").unlink()
    dataset.save_as(path)


def write_other_object(path, *, like, kind, modality):
    dataset = pydicom.dcmread(like)
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = kind
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    dataset.Modality = modality
    del dataset.PerFrameFunctionalGroupsSequence
    dataset.set_pixel_data(dataset.pixel_array[0], "MONOCHROME2", 8)
    if kind in (uid.EncapsulatedPDFStorage, uid.RawDataStorage):
        del dataset.PixelData, dataset[0x00280000:0x00290000]
    dataset.save_as(path)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Both eyes, among the other objects that a visit leaves in an archive."""
    folder = tmp_path_factory.mktemp("study")
    write_eye(folder / "right.dcm", laterality="R", seed=1)
    write_eye(folder / "left", laterality="L", seed=2)
    for name, kind, modality in [
        ("localizer.dcm", uid.OphthalmicPhotography8BitImageStorage, "OP"),
        ("enface.dcm", uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage, "OPT"),
        ("printout.dcm", uid.EncapsulatedPDFStorage, "OPT"),
        ("raw.dcm", uid.RawDataStorage, "OPT"),
    ]:
        write_other_object(folder / name, like=folder / "right.dcm", kind=kind, modality=modality)
    (folder / "right.dcm.json").write_text('{"00080060": {"vr": "CS", "Value": ["OPT"]}}')
    Image.new("RGB", (64, 64), "red").save(folder / "preview.jpg")
    return folder


@pytest.fixture(scope="session")
def command_line_results(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("command-line")
    scans = [str(study / "right.dcm"), str(study / "left")]
    assert main(["segment", *scans, "-o", str(folder), "--dicom", "--device", "cpu"]) == 0
    return folder


def assert_same_results(folder, expected):
    assert {path.parent.name for path in folder.glob("*/result.json")} == {"left", "right"}
    for eye in ("left", "right"):
        for name in ("labels.nii.gz", "retina.nii.gz"):
            assert np.array_equal(*(nibabel.load(root / eye / name).dataobj for root in (folder, expected)))
        assert len({(root / eye / "measurements.json").read_text() for root in (folder, expected)}) == 1
        for name in ("seg.dcm", "sr.dcm", "report.dcm"):
            ours, theirs = (pydicom.dcmread(root / eye / name) for root in (folder, expected))
            assert (ours.SOPInstanceUID, ours.get("PixelData")) == (theirs.SOPInstanceUID, theirs.get("PixelData"))
