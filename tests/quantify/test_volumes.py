import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from angus_oct import InputError
from angus_oct.io.scan import ScanInfo
from angus_oct.quantify import measure
from tests.quantify.phantom import AXIAL_MM, CLASSES, Phantom

SMALL = (32, 128, 9)


def only_labels(phantom):
    return phantom.measure(retina=None, image=None, grid_centre="scan")


def test_an_ellipsoid_has_its_analytic_volume():
    phantom = Phantom()
    volume = phantom.add("srf", at=(0.2, 0.1), radius=1.2, half_height=0.12)
    srf = only_labels(phantom)["classes"]["srf"]
    assert srf["volume_nl"] == pytest.approx(volume, rel=0.01)
    assert srf["central_nl"]["3mm"] == srf["central_nl"]["6mm"] == srf["volume_nl"]
    assert sum(srf["etdrs_nl"].values()) == pytest.approx(srf["volume_nl"])
    assert (srf["label"], srf["pixels"], srf["count"]) == (2, np.count_nonzero(phantom.labels), 1)


@pytest.mark.parametrize("directions", ["LS", "LI", "RS", "RI", "SL", "SR", "IL", "IR"])
@pytest.mark.parametrize(("laterality", "towards_left"), [("R", "N"), ("L", "T")])
def test_lesions_land_in_their_sectors_however_the_eye_was_scanned(directions, laterality, towards_left):
    phantom = Phantom(laterality=laterality, lateral_direction=directions[0], bscan_direction=directions[1])
    towards_right = "NT".replace(towards_left, "")
    places = {
        "irf": ((1, 0), f"{towards_left}1"),
        "srf": ((-2.2, 0.5), f"{towards_right}2"),
        "ped": ((0, 2.2), "S2"),
        "anomaly": ((0, -1), "I1"),
    }
    for name, (at, _) in places.items():
        phantom.add(name, at=at)
    classes = only_labels(phantom)["classes"]
    for name, (_, sector) in places.items():
        assert {key: nl for key, nl in classes[name]["etdrs_nl"].items() if nl} == {sector: classes[name]["volume_nl"]}


def test_a_sheet_is_shared_by_area_even_between_sparse_bscans():
    phantom = Phantom(shape=(320, 128, 19))
    phantom.labels[:, 50:60] = 1
    irf = only_labels(phantom)["classes"]["irf"]
    per_mm2 = 10 * AXIAL_MM * 1000
    for sector, area in {"C0": np.pi / 4, "N1": np.pi / 2, "S1": np.pi / 2, "I2": np.pi * 27 / 16}.items():
        assert irf["etdrs_nl"][sector] == pytest.approx(area * per_mm2, rel=0.01)


def test_a_missing_bscan_is_bridged():
    positions = tuple(0.1 * index for index in range(65) if index != 30)
    phantom = Phantom(shape=(160, 128, 64), positions_mm=positions)
    volume = phantom.add("irf", at=(0, 0), radius=1.2, half_height=0.12)
    measurements = only_labels(phantom)
    assert measurements["classes"]["irf"]["volume_nl"] == pytest.approx(volume, rel=0.01)
    assert measurements["classes"]["irf"]["etdrs_nl"]["C0"] is not None


def test_a_wide_gap_leaves_its_sectors_unknown():
    positions = tuple(0.1 * index for index in range(65) if not 50 <= index < 60)
    sectors = only_labels(Phantom(shape=(160, 128, 55), positions_mm=positions))["classes"]["irf"]["etdrs_nl"]
    assert [sector for sector, nl in sectors.items() if nl is None] == ["S2"]


@pytest.mark.parametrize(("height_mm", "unknown"), [(5.6, []), (5.1, ["S2", "I2"])])
def test_a_sector_needs_ninety_percent_coverage(height_mm, unknown):
    measurements = Phantom(size_mm=(6.4, height_mm)).measure()
    for sectors in (measurements["classes"]["irf"]["etdrs_nl"], measurements["retina_thickness_um"]):
        assert [sector for sector, value in sectors.items() if value is None] == unknown


@pytest.mark.parametrize("unknown", ["laterality", "lateral_direction", "bscan_direction"])
def test_without_directions_there_are_only_the_centre_and_the_rings(unknown):
    phantom = Phantom(**{unknown: None})
    phantom.add("irf", at=(1, 0))
    measurements = phantom.measure(grid_centre="scan")
    irf = measurements["classes"]["irf"]
    assert irf["rings_nl"] == {"inner": irf["volume_nl"], "outer": 0}
    for sectors in (irf["etdrs_nl"], measurements["retina_thickness_um"]):
        assert [sector for sector, value in sectors.items() if value is not None] == ["C0"]
    assert measurements["retina_ring_thickness_um"]["outer"] == 320
    assert "only its centre and rings" in measurements["warnings"][0]


@pytest.mark.parametrize(("pattern", "bscans"), [("radial", 6), ("circle", 3), ("line", 1), (None, 1), ("raster", 1)])
def test_other_patterns_have_areas_and_no_volumes(pattern, bscans):
    phantom = Phantom(shape=(160, 128, bscans), pattern=pattern)
    phantom.labels[10:20, 50:55] = 1
    measurements = phantom.measure()
    irf = measurements["classes"]["irf"]
    assert irf["bscan_areas_mm2"] == pytest.approx([50 * 0.04 * AXIAL_MM] * bscans)
    assert irf["area_mm2"] == pytest.approx(sum(irf["bscan_areas_mm2"]))
    assert irf["count"] == bscans
    assert irf["volume_nl"] is irf["etdrs_nl"] is measurements["grid"] is measurements["retina_thickness_um"] is None
    assert measurements["warnings"] == []


@pytest.mark.parametrize("spacing", [(None, None, None), (0.2, AXIAL_MM, None), (0.2, None, 0.8)])
def test_without_spacing_there_are_only_pixels(spacing):
    phantom = Phantom(shape=SMALL, spacing_mm=spacing)
    phantom.labels[:2, :3, :4] = 1
    measurements = phantom.measure()
    assert (measurements["classes"]["irf"]["pixels"], measurements["classes"]["irf"]["volume_nl"]) == (24, None)
    assert measurements["grid"] is measurements["retina_thickness_um"] is None


def test_a_disc_scan_has_volumes_and_no_macular_figures():
    phantom = Phantom(region="disc")
    phantom.add("srf", at=(0, 0))
    measurements = phantom.measure()
    srf = measurements["classes"]["srf"]
    assert srf["volume_nl"] > 0
    assert srf["central_nl"] is srf["etdrs_nl"] is measurements["retina_thickness_um"] is measurements["grid"] is None


@given(arrays(np.uint8, (7, 6, 5), elements=st.sampled_from([0, 0, 1, 2]), fill=st.nothing()))
def test_counts_agree_with_labelling_the_whole_volume(labels):
    neighbours = np.zeros((3, 3, 3), dtype=bool)
    neighbours[:, :, 1] = neighbours[1, 1] = True
    classes = measure(torch.from_numpy(labels)[None], CLASSES, ScanInfo())["classes"]
    for name, label in CLASSES.items():
        assert classes[name]["count"] == ndimage.label(labels == label, neighbours)[1]


@pytest.mark.parametrize("order", [(0, 1, 3, 2), (0, 3, 2, 1), (0, 3, 1, 2)])
def test_the_layout_in_memory_changes_nothing(order):
    phantom = Phantom(fovea=(0.4, 0))
    phantom.add("irf", at=(1, 1))
    back = np.argsort(order).tolist()
    permuted = {name: volume.permute(order).contiguous().permute(back) for name, volume in phantom.volumes().items()}
    assert phantom.measure(**permuted) == phantom.measure()


def test_the_result_is_plain_json_without_the_source_path():
    measurements = Phantom(shape=SMALL, source="/exports/Doe_Jane/scan.vol", warnings=("From the reader.",)).measure()
    text = json.dumps(measurements, allow_nan=False)
    assert json.loads(text) == measurements
    assert "Doe" not in text
    assert (measurements["format_version"], measurements["warnings"][0]) == (1, "From the reader.")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"grid_centre": "disc"}, "'disc'"),
        ({"retina": torch.zeros(1, 2, 2, 2)}, "retina has the shape"),
        ({"labels": torch.zeros(SMALL)}, "Labels have the shape"),
    ],
)
def test_wrong_arguments_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        Phantom(shape=SMALL).measure(**options)
