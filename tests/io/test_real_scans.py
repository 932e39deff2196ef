from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_fundus, read_scan, write_scan
from angus_oct.io.formats import PICTURES
from angus_oct.io.reading import read_header
from tests.io.samples import pixels_of

EXPORTS = {"healthy1": "R", "healthy2": "R", "amd3": "R", "amd1": "L"}


@pytest.mark.parametrize(("name", "eye"), EXPORTS.items())
def test_the_lateral_direction_puts_the_nerve_fibres_on_the_nasal_side(real_data, name, eye):
    scan = read_scan(real_data / "heyex" / name)
    info = ScanInfo.of(scan)
    assert (scan.shape, info.laterality, info.pattern, info.warnings) == ((1, 512, 496, 49), eye, "raster", ())
    assert info.positions_mm[-1] == pytest.approx(512 * info.spacing_mm[0], rel=0.01)  # the field is square

    # The bright fibre layer at the top of the retina is thick towards the disc, and almost absent temporally.
    columns = torch.nn.functional.avg_pool2d(torch.tensor(pixels_of(scan)[18:31]).float(), (3, 16)).numpy()
    top = (columns > 90).argmax(axis=1)[:, None]
    fibres = np.take_along_axis(columns, top + np.arange(1, 4)[:, None], axis=1).mean(axis=(0, 1))
    nasal = "L" if eye == "R" else "R"
    assert (fibres[-6:].mean() > fibres[:6].mean()) == (info.lateral_direction == nasal)


def test_bscans_run_from_the_bottom_of_the_fundus_picture_upwards(real_data):
    for source in find_scans(real_data / "heyex"):
        rows = [float(row.text) for row in ElementTree.parse(source.path).iterfind(".//Start/Coord/Y")]
        assert rows[0] > rows[-1]
        assert ScanInfo.of(read_scan(source)).bscan_direction == "S"


def test_anonymised_patients_with_one_id_stay_apart(real_data):
    assert len({ScanInfo.of(read_scan(source)).patient_key for source in find_scans(real_data / "heyex")}) == 4


@pytest.mark.parametrize(
    ("name", "pattern", "width"), [("macular-line", "line", 9.078), ("peripapillary-circle", "circle", 11.306)]
)
def test_real_vol_files(real_data, name, pattern, width):
    scan = read_scan(real_data / f"formats/{name}.vol")
    info = ScanInfo.of(scan)
    assert (scan.shape, info.pattern, info.laterality) == ((1, 768, 496, 1), pattern, "R")
    assert info.spacing_mm == (pytest.approx(width / 768, rel=1e-3), pytest.approx(0.00387, rel=1e-3), None)
    assert np.median(pixels_of(scan)) < 60 < 180 < np.percentile(pixels_of(scan), 99.5) < 255


@pytest.mark.parametrize("name", ["s.nii.gz", "s.mhd", "s.nrrd", "s.tif", "s.dcm", "s"])
def test_a_real_volume_survives_every_writable_format(real_data, tmp_path, name):
    scan = read_scan(real_data / "heyex/amd3")
    write_scan(tmp_path / name, scan)
    copy = read_scan(tmp_path / name)
    assert torch.equal(copy, scan)
    assert ScanInfo.of(copy).spacing_mm == pytest.approx(ScanInfo.of(scan).spacing_mm)
    assert ScanInfo.of(copy).positions_mm == pytest.approx(ScanInfo.of(scan).positions_mm, abs=2e-3)


def test_public_pictures_are_all_read(real_data):
    folders = [real_data / name for name in ("kermany", "unam", "hassan", "nr206")]
    pictures = [
        file
        for folder in folders
        for file in folder.rglob("*")
        if file.suffix.lower() in PICTURES.suffixes and file.parent.name != "labels"
    ]
    assert sum(read_scan(source).shape[-1] for source in find_scans(folders)) == len(pictures) > 0


@pytest.mark.parametrize("name", ["macular-line", "peripapillary-circle"])
def test_eyepy_reads_the_same_real_vol(real_data, name):
    path = real_data / f"formats/{name}.vol"
    vol = pytest.importorskip("eyepy.io.he.vol_reader").HeVolReader(path).parsed_file
    greys = pytest.importorskip("eyepy.core.utils").from_vol_intensity(vol.bscans[0].data.copy())
    assert np.abs(pixels_of(read_scan(path))[0] - greys.astype(int)).max() <= 1
    assert np.array_equal(read_fundus(path).picture, vol.localizer)


def test_a_constant_length_of_a_degree_misses_the_devices_scale(real_data):
    """Why .e2e files get no lateral spacing. They would, if eyepy's derivation came within 2%."""
    mm_per_degree = pytest.importorskip("eyepy.io.he.e2e_reader").MEDIUM_EYE_LENGTH_UM_PER_DEG / 1000
    scans = [*(real_data / "heyex").iterdir(), real_data / "formats/macular-line.vol"]
    spacings = [read_header(find_scans(scan)[0]).info.spacing_mm[0] for scan in scans]
    errors = np.abs(mm_per_degree * 30 / 768 / np.array(spacings) - 1)  # every one has 768 A-scans in 30°
    assert np.median(errors) > 0.02
