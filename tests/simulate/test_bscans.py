import pytest
import torch

from angus_oct.errors import InputError
from angus_oct.simulate import LESION_NAMES, bscans, simulate_bscans, simulate_volume
from angus_oct.simulate.diseases import Disease
from angus_oct.surfaces import surfaces_to_layers
from angus_transforms.runs import run_lengths

IRF, SRF, PED, SHRM, DRUSEN = 1, 2, 3, 4, 7


@pytest.fixture(scope="module")
def clinic():
    return simulate_bscans(64, size=(256, 320), seed=0)


@pytest.fixture(scope="module")
def healthy():
    return simulate_bscans(32, size=(256, 256), healthy=True, seed=0)


def test_shapes_and_types_follow_the_contract(clinic):
    assert clinic.image.shape == clinic.lesions.shape == clinic.layers.shape == (64, 1, 256, 320)
    assert clinic.surfaces.shape == (64, 11, 256)
    assert (clinic.image.dtype, clinic.lesions.dtype, clinic.layers.dtype) == (torch.float32, torch.uint8, torch.uint8)
    assert clinic.image.min() >= 0 and clinic.image.max() <= 1


def test_the_seed_alone_decides_the_bscans():
    state = torch.get_rng_state()
    first, again, other = (simulate_bscans(3, size=(64, 128), seed=seed) for seed in (5, 5, 6))
    assert torch.equal(first.image, again.image) and torch.equal(first.lesions, again.lesions)
    assert not torch.equal(first.image, other.image)
    assert torch.equal(state, torch.get_rng_state())


def test_autocast_changes_nothing():
    with torch.autocast("cpu", torch.bfloat16):
        mixed = simulate_bscans(2, size=(64, 128), seed=1)
    assert torch.equal(mixed.image, simulate_bscans(2, size=(64, 128), seed=1).image)


def test_no_two_bscans_are_the_same_eye(clinic):
    assert len(clinic.surfaces[:, 0].mean(1).unique()) == 64


def test_surfaces_are_ordered_and_bound_the_layers(clinic):
    assert (clinic.surfaces.diff(dim=1) >= 0).all()
    expected = surfaces_to_layers(clinic.surfaces.permute(1, 2, 0), 320).permute(3, 0, 1, 2)
    assert torch.equal(clinic.layers, expected)


def test_every_lesion_occurs_and_some_eyes_have_none(clinic):
    assert clinic.lesions.unique().tolist() == list(range(len(LESION_NAMES) + 1))
    assert (clinic.lesions.flatten(1).amax(1) == 0).any()


@pytest.mark.parametrize(
    ("lesion", "layers"), [(IRF, range(1, 7)), (SRF, [9]), (SHRM, [9]), (PED, [10]), (DRUSEN, [10])]
)
def test_each_lesion_lies_in_its_own_layers(clinic, lesion, layers):
    assert set(clinic.layers[clinic.lesions == lesion].unique().tolist()) <= set(layers)


def test_a_lift_of_the_rpe_is_a_ped_from_350_micrometres():
    lesions = simulate_volume(seed=0, disease="dry-amd", shape=(600, 496, 5), spacing=(0.01, 0.0039, 0.2)).lesions
    ped, drusen = (run_lengths((lesions.as_tensor()[0] == label).any(1).T) for label in (PED, DRUSEN))
    assert ped[ped > 0].min() >= 35 > drusen.max() > 0


def test_a_hole_through_the_retina_has_lifted_edges_and_no_srf(monkeypatch):
    monkeypatch.setattr(bscans, "CLINIC", (Disease(hole=1),))
    eyes = simulate_bscans(12, size=(256, 320), seed=0)
    neural, lifted = eyes.surfaces[:, 8] - eyes.surfaces[:, 0], eyes.surfaces[:, 9] - eyes.surfaces[:, 8]
    assert ((neural.amin(1) < 0.5) & (lifted.amax(1) > 15)).sum() >= 4
    assert not (eyes.lesions == SRF).any()


@pytest.mark.parametrize("lesion", [IRF, SRF])
def test_fluid_is_darker_than_the_plexiform_layer(clinic, lesion):
    darker = [
        image[lesions == lesion].mean() < image[(layers == 3) & (lesions == 0)].mean()
        for image, lesions, layers in zip(clinic.image, clinic.lesions, clinic.layers, strict=True)
        if (lesions == lesion).sum() > 200
    ]
    assert len(darker) >= 5 and sum(darker) >= 0.9 * len(darker)


def test_healthy_eyes_have_no_lesion_and_a_normal_thickness(healthy):
    assert not healthy.lesions.any()
    thickness_um = 3.9 * (healthy.surfaces[:, -1] - healthy.surfaces[:, 0]).median(1).values
    assert 280 < thickness_um.median() < 350
    assert thickness_um.min() > 190 and thickness_um.max() < 470


def test_healthy_layers_alternate_in_brightness_as_real_ones_do(healthy):
    nerve_fibres, _, ipl, inl, opl, onl, ellipsoid, _, _, rpe = (
        healthy.image[healthy.layers == layer].mean() for layer in range(1, 11)
    )
    assert nerve_fibres > ipl > inl < opl > onl < ellipsoid
    assert onl < inl and rpe > ipl


@pytest.mark.parametrize("size", [(2, 2), (33, 47), (700, 21)])
def test_any_size_gives_finite_pixels(size):
    simulated = simulate_bscans(4, size=size, seed=0)
    assert simulated.image.shape == (4, 1, *size)
    assert simulated.image.isfinite().all() and simulated.surfaces.isfinite().all()


@pytest.mark.parametrize(("count", "size"), [(0, (64, 64)), (1, (0, 64))])
def test_nothing_to_simulate_is_refused(count, size):
    with pytest.raises(InputError, match="Cannot simulate"):
        simulate_bscans(count, size=size, seed=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_keeps_the_results():
    simulated = simulate_bscans(4, seed=0, device="cuda")
    assert all(tensor.is_cuda for tensor in vars(simulated).values())
