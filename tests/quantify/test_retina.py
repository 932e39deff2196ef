import math

import numpy as np
import pytest

from angus_oct.io.scan import ScanInfo
from angus_oct.quantify import measure
from angus_oct.simulate import simulate_volume
from tests.quantify.phantom import CLASSES, PLATEAU_UM, Phantom


def offset(measurements):
    """Of the grid's centre from the middle of a 6.4 mm phantom."""
    return np.array(measurements["grid"]["centre_mm"]) - 3.2


def test_thickness_is_the_mean_over_each_sector():
    thickness = Phantom().measure()["retina_thickness_um"]
    spread = 0.5**2 / (2 * 0.35**2)
    assert thickness["C0"] == pytest.approx(PLATEAU_UM - 110 * (1 - np.exp(-spread)) / spread, abs=1.5)
    assert thickness["N2"] == PLATEAU_UM
    assert thickness["N1"] == pytest.approx(thickness["S1"], abs=0.5)


@pytest.mark.parametrize("without_image", [{}, {"image": None}])
def test_the_grid_follows_an_eccentric_pit(without_image):
    phantom = Phantom(fovea=(0.9, -0.6))
    phantom.add("irf", at=(0.9, -0.6), radius=0.2, half_height=0.02)
    measurements = phantom.measure(**without_image)
    assert measurements["grid"]["centre"] == "fovea"
    assert offset(measurements) == pytest.approx([0.9, -0.6], abs=0.05)
    assert measurements["classes"]["irf"]["etdrs_nl"]["C0"] == measurements["classes"]["irf"]["volume_nl"]
    assert measurements["warnings"] == []


@pytest.mark.parametrize("invert", [False, True])
def test_the_fovea_is_found_under_a_dome(invert):
    phantom = Phantom(fovea=(-0.7, 0.4), pit_um=-250)
    image = 255 - phantom.image() if invert else phantom.image()
    assert offset(phantom.measure(image=phantom.info.attach(image[None]))) == pytest.approx([-0.7, 0.4], abs=0.1)


def test_the_foveas_of_diseased_eyes_are_found_off_centre():
    """About one such eye in twenty is missed by more than 0.2 mm. The scan's centre is 0.8 mm away."""
    distances = []
    for seed, disease in enumerate(["dme", "wet-amd", "mixed"] * 3, 200):
        eye = simulate_volume(seed=seed, disease=disease, shape=(160, 200, 33), spacing=(0.04, 0.009, 0.125))
        scan, lesions, layers = (volume[:, 40:] for volume in (eye.scan, eye.lesions, eye.layers))
        grid = measure(lesions, CLASSES, ScanInfo.of(eye.scan), retina=(layers > 0).byte(), image=scan)["grid"]
        distances.append(math.dist(grid["centre_mm"], (eye.fovea_mm[0] - 39.5 * 0.04, eye.fovea_mm[1])))
    assert np.median(distances) < 0.1
    assert sum(mm < 0.2 for mm in distances) >= 7


@pytest.mark.parametrize(("options", "cause"), [({}, "was not found"), ({"retina": None}, "was not looked for")])
def test_falling_back_to_the_scans_centre_is_said(options, cause):
    measurements = Phantom(fovea=(9, 9)).measure(**options)
    assert measurements["grid"]["centre"] == "scan"
    assert offset(measurements) == pytest.approx([0, 0])
    assert [cause in warning for warning in measurements["warnings"]] == [True]


def test_the_scans_centre_on_request_is_no_warning():
    measurements = Phantom(fovea=(0.9, 0)).measure(grid_centre="scan")
    assert offset(measurements) == pytest.approx([0, 0])
    assert (measurements["grid"]["centre"], measurements["warnings"]) == ("scan", [])


@pytest.mark.parametrize("rows", [slice(0, 70), slice(90, None)])
def test_a_cropped_retina_is_named_and_has_no_thickness(rows):
    phantom = Phantom()
    retina = phantom.retina
    retina[:, rows, 55:58] = 1
    measurements = phantom.measure(retina=phantom.info.attach(retina[None]))
    assert [sector for sector, um in measurements["retina_thickness_um"].items() if um is None] == ["S2"]
    (warning,) = measurements["warnings"]
    assert "cropped" in warning and "B-scans 56, 57, 58" in warning


def test_no_retina_is_not_a_thickness_of_zero():
    phantom = Phantom()
    measurements = phantom.measure(retina=phantom.info.attach(0 * phantom.retina[None]))
    assert set(measurements["retina_thickness_um"].values()) == {None}
    assert "No retina was found in 100%" in measurements["warnings"][-1]


def test_noisy_and_blank_bscans_are_named():
    phantom = Phantom()
    image = phantom.image()
    image[..., 4] = phantom.image(noise=150)[..., 4]
    image[..., 9] = 0
    (warning,) = phantom.measure(image=phantom.info.attach(image[None]))["warnings"]
    assert warning.startswith("Poor signal in B-scans 5, 10:")
