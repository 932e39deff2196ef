import pytest
import torch

from angus_oct.simulate import simulate_volume
from angus_oct.surfaces import FindLayersd, find_surfaces
from angus_transforms import RescaleBScans, shift_columns
from benchmarks.surfaces import errors_on_nr206


@pytest.fixture(scope="module")
def eye():
    return simulate_volume(seed=0, shape=(512, 496, 3), disease="healthy")


@pytest.mark.parametrize(("vendor", "depth", "rows"), [("spectralis", 496, 1), ("cirrus", 1024, 2)])
def test_simulated_surfaces_are_found_on_the_scans_own_grid(vendor, depth, rows):
    eye = simulate_volume(seed=1, vendor=vendor, shape=(400, depth, 3), disease="healthy")
    surfaces = find_surfaces(RescaleBScans()(eye.scan))
    errors = (surfaces - eye.surfaces).abs().mean((1, 2)) / rows
    assert errors.mean() < 1.5 and errors[[0, -1]].max() < 1
    assert (surfaces.diff(dim=0) >= 0).all()


def test_tilt_and_eye_movement_carry_the_surfaces_along(eye):
    shifts = (torch.linspace(-40, 40, 512)[:, None] + torch.tensor([0, 25, -20])).round()
    moved = shift_columns(eye.scan.permute(0, 1, 3, 2), shifts).permute(0, 1, 3, 2)
    assert (find_surfaces(RescaleBScans()(moved)) - shifts - eye.surfaces).abs().mean() < 1.5


def test_a_single_bscan_with_wedges_gets_layers_only_where_it_has_signal(eye):
    scan = eye.scan[..., 1].clone()
    scan[:, :20], scan[:, :, :30] = 255, 255
    layers = FindLayersd()({"image": RescaleBScans()(scan)})["label"]
    truth = eye.layers[:, 24:, :, 1]
    assert layers.dtype == torch.uint8 and torch.equal(layers.affine, scan.affine)
    assert not layers[:, :20].any()
    assert (layers[:, 24:] == truth)[truth > 0].float().mean() > 0.85


def test_given_layers_are_kept():
    label = torch.ones(1, 4, 4)
    assert FindLayersd()({"image": torch.zeros(1, 4, 4), "label": label})["label"] is label


@pytest.mark.parametrize("shape", [(1, 64, 496, 2), (1, 3, 496, 1), (1, 33, 31, 1)])
def test_a_blank_scan_still_gives_ordered_surfaces_inside_it(shape):
    surfaces = find_surfaces(torch.zeros(shape))
    assert surfaces.shape == (11, shape[1], shape[3])
    assert (surfaces.diff(dim=0) >= 0).all() and surfaces.min() >= 0 and surfaces.max() <= shape[2]


def test_surfaces_agree_with_the_graders_of_nr206(real_data):
    assert errors_on_nr206(real_data / "nr206").abs().nanmean() < 1.5
