import pytest

from angus_oct.datasets.masks import read_mask
from angus_oct.io import ScanInfo, read_scan, write_scan, write_volume
from angus_oct.quantify import measure
from tests.quantify.phantom import CLASSES, Phantom


@pytest.mark.parametrize("suffix", [".dcm", ".nii.gz", ".mha", ".nrrd", ".tif", ""])
@pytest.mark.parametrize(("laterality", "sector"), [("R", "N2"), ("L", "T2")])
def test_a_known_volume_lands_in_its_sector_in_every_format(tmp_path, suffix, laterality, sector):
    phantom = Phantom(laterality=laterality, shape=(160, 128, 49))
    volume = phantom.add("srf", at=(2.25, 0), radius=0.7, half_height=0.12)
    volumes = phantom.volumes()
    write_scan(tmp_path / f"scan{suffix}", volumes["image"])
    write_volume(tmp_path / "labels.nii.gz", volumes["labels"], phantom.info)

    scan = read_scan(tmp_path / f"scan{suffix}")
    srf = measure(read_mask(tmp_path / "labels.nii.gz", like=scan), CLASSES, ScanInfo.of(scan))["classes"]["srf"]
    assert srf["volume_nl"] == srf["etdrs_nl"][sector] == pytest.approx(volume, rel=0.01)


def test_the_readers_word_on_a_gap_reaches_the_measurements(tmp_path):
    positions = tuple(0.2 * index for index in range(33) if index != 10)
    phantom = Phantom(shape=(64, 128, 32), positions_mm=positions, spacing_mm=(0.1, 0.008, 0.2))
    write_scan(tmp_path / "scan.dcm", phantom.volumes()["image"])
    phantom.info = ScanInfo.of(read_scan(tmp_path / "scan.dcm"))
    assert ["B-scans 10 and 11" in warning for warning in phantom.measure()["warnings"]] == [True]
