import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from angus_oct import LESION_NAMES, simulate_bscans
from angus_transforms import FitLesionsToLayers, FitLesionsToLayersd, TidyLesions, TidyLesionsd

CLASSES = {"irf": 1, "srf": 2, "ped": 3, "shrm": 4, "hrf": 5, "drusen": 6, "anomaly": 7, "tumour": 8}
OWN_LAYERS = {1: range(1, 7), 2: [9], 3: [10], 4: [9], 5: range(1, 9), 6: [10], 7: range(1, 11)}


def flat_retina():
    """Ten layers of six rows each, from row 20 to row 80."""
    layers = torch.zeros(1, 64, 100, dtype=torch.uint8)
    layers[..., 20:80] = torch.arange(1, 11).repeat_interleave(6)
    return layers


def painted(label, top, bottom):
    labels = torch.zeros(1, 64, 100, dtype=torch.uint8)
    labels[:, 10:50, top:bottom] = label
    return labels


@pytest.mark.parametrize(("name", "top", "bottom"), [("irf", 5, 15), ("ped", 82, 95), ("srf", 25, 40), ("irf", 70, 80)])
def test_a_lesion_far_from_its_layers_is_dropped_and_moves_nothing(name, top, bottom, device):
    labels, layers = FitLesionsToLayers(classes=CLASSES)(painted(CLASSES[name], top, bottom).to(device), flat_retina())
    assert not labels.any() and torch.equal(layers, flat_retina())


def test_the_rpe_makes_way_for_a_ped_and_bruchs_membrane_cuts_it_off():
    labels, layers = FitLesionsToLayers(classes=CLASSES)(painted(3, 60, 90), flat_retina())
    assert torch.equal(labels, painted(3, 60, 80))
    assert layers[0, 30, 55:81].tolist() == [6, 7, *[10] * 23, 0]
    assert torch.equal(layers[0, 5], flat_retina()[0, 5])


def test_a_class_of_another_name_stays_wherever_it_is():
    labels, layers = FitLesionsToLayers(classes=CLASSES)(painted(8, 0, 100), flat_retina())
    assert torch.equal(labels, painted(8, 0, 100)) and torch.equal(layers, flat_retina())


def test_a_mask_of_the_retina_only_cuts_off_what_lies_outside():
    item = FitLesionsToLayersd(classes={"SRF": 2})({"pred": painted(2, 10, 40), "retina": flat_retina().clamp_max(1)})
    assert torch.equal(item["pred"], painted(2, 20, 40)) and item["retina"].max() == 1


@given(st.lists(st.tuples(st.integers(1, 7), st.integers(0, 99), st.integers(1, 40), st.integers(0, 40)), max_size=6))
def test_any_labels_end_up_in_their_own_layers_which_keep_their_order(boxes):
    given_labels = torch.zeros(1, 64, 100, dtype=torch.uint8)
    for label, top, height, left in boxes:
        given_labels[:, left : left + 24, top : top + height] = label
    labels, layers = FitLesionsToLayers(classes=CLASSES)(given_labels, flat_retina())
    for label, own in OWN_LAYERS.items():
        assert set(layers[labels == label].tolist()) <= set(own)
    assert ((labels == given_labels) | (labels == 0) | ((labels == 3) & (given_labels == 4))).all()
    assert torch.equal(layers > 0, flat_retina() > 0) and (layers[..., 20:80].int().diff() >= 0).all()


def test_exact_labels_are_left_as_they_are():
    eyes = simulate_bscans(12, size=(256, 320), seed=3)
    lesions, layers = (pixels.permute(1, 2, 3, 0) for pixels in (eyes.lesions, eyes.layers))
    classes = {name: label for label, name in enumerate(LESION_NAMES, 1) if name != "hrf"}
    fitted = FitLesionsToLayers(classes=classes)(lesions, layers)
    assert lesions.any() and torch.equal(fitted[0], lesions) and torch.equal(fitted[1], layers)


@pytest.mark.parametrize(("top", "bottom", "stays"), [(50, 56, False), (48, 57, True), (38, 44, True)])
def test_only_a_low_streak_in_the_outer_nuclear_layer_is_no_cyst(top, bottom, stays, device):
    item = {"pred": painted(1, top, bottom).to(device), "layers": flat_retina().to(device)}
    assert torch.equal(TidyLesionsd("pred", classes=CLASSES)(item)["pred"], item["pred"] * stays)
    assert TidyLesions(classes=CLASSES)(item["pred"]).any()


def test_specks_go_but_foci_and_unknown_classes_stay(device):
    labels = torch.zeros(1, 64, 100, dtype=torch.uint8, device=device)
    labels[0, :9, [0, 10, 20]] = torch.tensor([1, 5, 8], dtype=torch.uint8, device=device)
    labels[0, :10, 30] = 1
    assert TidyLesions(classes=CLASSES)(labels).flatten().bincount()[[1, 5, 8]].tolist() == [10, 9, 9]


@pytest.mark.parametrize(
    ("classes", "lateral_mm", "expected"), [(CLASSES, 0.009, 3), (CLASSES, 0.008, 6), ({"ped": 3}, 0.001, 3)]
)
def test_width_tells_a_ped_from_a_druse(classes, lateral_mm, expected):
    tidied = TidyLesions(classes=classes, lateral_mm=lateral_mm)(painted(3, 70, 78))
    assert torch.equal(tidied, painted(expected, 70, 78))
