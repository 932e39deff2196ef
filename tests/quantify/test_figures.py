"""The declared figures: the layers, the remarks, the table's columns and stored measurements."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageColor
from skimage.color import deltaE_ciede2000, rgb2lab

from angus_oct.quantify import Comparison, Measurements, read_measurements
from angus_oct.quantify.classes import class_styles
from angus_oct.quantify.columns import figure_columns, scan_columns
from tests.quantify.phantom import AXIAL_MM, PLATEAU_UM, SEVEN_CLASSES, Phantom

SMALL = (64, 128, 17)
STORED = Path(__file__).with_name("measurements-0.1.1.json")
INL_ROWS = slice(72, 76)


def flat_eye(**info):
    return Phantom(shape=SMALL, layered=True, pit_um=0, **info)


def test_the_layers_of_a_dry_retina_add_up_to_it():
    measurements = Phantom(shape=SMALL, layered=True).measure(retina=None)
    layers = measurements["layer_thickness_um"]
    assert list(layers) == ["RNFL", "GCL", "IPL", "INL", "OPL", "ONL", "IS/OS", "OS", "OPR", "RPE"]
    assert {layer["N2"] for layer in layers.values()} == {PLATEAU_UM / 10}
    for sector, um in measurements["retina_thickness_um"].items():
        assert sum(layer[sector] for layer in layers.values()) == pytest.approx(um, abs=0.5)
    assert measurements.keys() == Measurements.__annotations__.keys()


@pytest.mark.parametrize("name", [*SEVEN_CLASSES, "IRC", "a user's own"])
def test_a_layer_is_its_tissue_alone(name):
    phantom = flat_eye()
    phantom.labels[:, INL_ROWS][:, :3] = 1
    measurements = phantom.measure(classes={name: 1}, grid_centre="scan")
    lost_um = 0 if name in ("hrf", "anomaly", "a user's own") else 3 * AXIAL_MM * 1000
    central = {layer: sectors["C0"] for layer, sectors in measurements["layer_thickness_um"].items()}
    assert central == dict.fromkeys(central, 32) | {"INL": 32 - lost_um}
    assert measurements["retina_thickness_um"]["C0"] == PLATEAU_UM


def test_layers_are_unknown_where_the_retinas_thickness_is():
    assert flat_eye(spacing_mm=(None,) * 3).measure()["layer_thickness_um"] is None
    assert flat_eye().measure(layers=None)["layer_thickness_um"] is None
    measurements = flat_eye(laterality=None).measure()
    assert measurements["layer_thickness_um"]["GCL"]["N1"] is None
    assert measurements["layer_ring_thickness_um"]["GCL"] == {"inner": 32, "outer": 32}


def test_a_cloud_of_foci_is_counted_and_does_not_move_the_fovea():
    phantom = Phantom(layered=True, fovea=(0.5, 0))
    dry = phantom.measure(image=None)["grid"]
    phantom.labels[30:60:2, 62:98:2, 20:44:2] = SEVEN_CLASSES["hrf"]
    measurements = phantom.measure(image=None)
    assert measurements["grid"] == dry and dry["centre"] == "fovea"
    assert measurements["classes"]["hrf"]["count"] == 15 * 18 * 12


def test_remarks_and_layers_reach_the_table():
    remarks = {"patient": "P01", "visit": "week 4", "review_score": 0.7, "corrected": True}
    row = scan_columns(flat_eye().measure(review_reasons=["One.", "Two."], **remarks))
    assert row.items() >= (remarks | {"reviewed": False, "review_reasons": "One. Two."}).items()
    assert row["thickness_ISOS_N1_um"] == 32
    with pytest.raises(TypeError, match="grid_center"):
        flat_eye().measure(grid_center="scan")


def test_layers_are_compared(tmp_path):
    before, after = flat_eye(acquired="2026-01-01"), flat_eye(acquired="2026-02-01")
    after.labels[:, INL_ROWS] = SEVEN_CLASSES["irf"]
    change = Comparison([before.save_result(tmp_path / "a"), after.save_result(tmp_path / "b")]).measure()["change"]
    assert change["layer_thickness_um"]["INL"]["T2"] == figure_columns(change)["thickness_INL_T2_um"] == -32
    assert "irf_count" not in figure_columns(change)


def test_measurements_of_0_1_1_open_whole_and_are_measured_the_same_today():
    stored, read = json.loads(STORED.read_bytes()), read_measurements(STORED)
    assert read.items() >= stored.items()
    assert scan_columns(stored) == scan_columns(read)
    phantom = Phantom(shape=SMALL)
    phantom.add("irf", at=(1, 0), radius=1)
    assert phantom.measure() | {"software": stored["software"]} == read


@pytest.mark.parametrize(
    ("names", "least"), [(SEVEN_CLASSES, 20), (["irf", "irc", "fluid", "scar", "srf"], 20), (map(str, range(30)), 10)]
)
def test_colours_can_be_told_apart(names, least):
    styles = class_styles({name: label for label, name in enumerate(names, 1)})
    colours = rgb2lab(np.array([ImageColor.getrgb(style.colour) for style in styles], dtype=np.uint8))
    assert min(deltaE_ciede2000(*pair) for pair in combinations(colours, 2)) > least
