import pytest
import torch

from angus_oct.errors import InputError
from angus_oct.io import ScanInfo
from angus_oct.simulate import scene, simulate_volume


def thickness_um(volume):
    return (volume.surfaces[-1] - volume.surfaces[0]) * ScanInfo.of(volume.scan).spacing_mm[1] * 1000


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.fixture(scope="module")
def mixed():
    return simulate_volume(seed=0, shape=(128, 160, 49))


def test_the_scan_follows_the_contract(mixed):
    info = ScanInfo.of(mixed.scan)
    assert mixed.scan.shape == mixed.lesions.shape == mixed.layers.shape == (1, 128, 160, 49)
    assert mixed.scan.dtype == mixed.lesions.dtype == torch.uint8
    assert mixed.surfaces.shape == (11, 128, 49)
    assert info.spacing_mm == pytest.approx((0.0117 * 4, 0.0039 * 496 / 160, 0.125))
    assert (info.pattern, info.laterality, len(info.positions_mm)) == ("raster", "R", 49)


def test_lesion_volumes_are_the_voxels_times_their_size(mixed):
    lateral, axial, between = ScanInfo.of(mixed.scan).spacing_mm
    assert mixed.volumes_nl["srf"] == pytest.approx(int((mixed.lesions == 2).sum()) * lateral * axial * between * 1000)


@pytest.mark.parametrize("seed", range(6))
def test_a_mixed_eye_has_all_three_fluids(seed):
    volumes = simulate_volume(seed=seed, shape=(64, 96, 9)).volumes_nl
    assert min(volumes["irf"], volumes["srf"], volumes["ped"]) > 0


@pytest.mark.parametrize(
    ("disease", "present", "absent"), [("dme", "irf", "ped"), ("csc", "srf", "irf"), ("wet-amd", "ped", None)]
)
def test_a_disease_has_its_own_lesions(disease, present, absent):
    volumes = simulate_volume(seed=1, shape=(64, 96, 9), disease=disease).volumes_nl
    assert volumes[present] > 0 and not volumes.get(absent)


def test_neighbouring_bscans_show_the_same_lesions():
    lesions = simulate_volume(seed=2, shape=(256, 248, 6), spacing=(0.0234, 0.0078, 0.02)).lesions.as_tensor()
    for label in (1, 2, 3):
        assert dice(lesions[..., 1:] == label, lesions[..., :-1] == label) > 0.7


def test_the_eye_is_the_same_however_many_passes_render_it(mixed, monkeypatch):
    monkeypatch.setattr(scene, "CPU_PIXELS", 128 * 160 * 20)
    in_passes = simulate_volume(seed=0, shape=(128, 160, 49))
    assert torch.allclose(in_passes.surfaces, mixed.surfaces, atol=1e-2)
    assert (in_passes.lesions != mixed.lesions).float().mean() < 1e-4


@pytest.mark.parametrize("vendor", ["cirrus", "topcon"])
def test_another_vendor_shows_the_same_eye(mixed, vendor):
    other = simulate_volume(seed=0, vendor=vendor, shape=(128, 200, 49))
    for name in ("irf", "srf", "ped"):
        assert other.volumes_nl[name] == pytest.approx(mixed.volumes_nl[name], rel=0.1)
    # Only a Spectralis subtracts its noise floor, which leaves black holes in its vitreous.
    assert mixed.scan[:, :, :30].float().quantile(0.1) < other.scan[:, :, :30].float().quantile(0.1)


@pytest.mark.parametrize("seed", range(3))
def test_the_fovea_is_the_pit_of_a_healthy_eye(seed):
    volume = simulate_volume(seed=seed, shape=(96, 64, 49), disease="healthy")
    lateral, _, between = ScanInfo.of(volume.scan).spacing_mm
    inner_retina = volume.surfaces[4] - volume.surfaces[0]
    column, bscan = divmod(int(inner_retina.argmin()), 49)
    assert (column * lateral, bscan * between) == pytest.approx(volume.fovea_mm, abs=0.13)
    assert 180 < thickness_um(volume)[column, bscan] < 280
    assert not volume.lesions.any()


@pytest.mark.parametrize(("laterality", "nasal", "temporal"), [("R", -1, 0), ("L", 0, -1)])
def test_the_nerve_fibres_are_thicker_towards_the_nose(laterality, nasal, temporal):
    volume = simulate_volume(seed=0, shape=(64, 64, 5), disease="healthy", laterality=laterality)
    fibres = (volume.surfaces[1] - volume.surfaces[0])[:, 2]
    assert ScanInfo.of(volume.scan).lateral_direction == "L"
    assert fibres[nasal] > 2 * fibres[temporal]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vendor": "acme"}, "spectralis, cirrus, topcon"),
        ({"disease": "flu"}, "Unknown disease 'flu'"),
        ({"laterality": "OD"}, "Unknown laterality"),
        ({"shape": (64, 64, 0)}, "Cannot simulate"),
        ({"spacing": (0.01, 0, 0.1)}, "Cannot simulate"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate_volume(seed=0, **arguments)
