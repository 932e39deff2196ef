import torch

from angus_oct import Predictor, layers_to_surfaces, simulate_volume
from angus_oct.networks import LayerFinder


def test_every_column_has_its_layers_in_order_and_a_blank_one_has_none():
    scan = simulate_volume(seed=0, disease="mixed", shape=(512, 496, 2)).scan
    scan[:, :20] = 0
    found = Predictor("angus").named_outputs(scan)
    layers = found["layers"].as_subclass(torch.Tensor)
    assert torch.equal(found["retina"], layers > 0) and layers.unique().tolist() == list(range(11))
    assert not layers[:, :20].any() and layers_to_surfaces(layers)[:, 30:].isfinite().all()
    inside = (layers > 0).int()
    assert inside.diff(dim=2).abs().sum(2).max() == 2
    assert ((layers.int().diff(dim=2) >= 0) | (layers[:, :, 1:] == 0)).all()
    assert not (found["labels"] * (1 - inside)).any()


def test_dark_depths_that_pass_for_vitreous_move_no_surface():
    classes = torch.tensor([*range(12), 0]).repeat_interleave(torch.tensor([20, *[6] * 10, 76, 356]))
    finder = LayerFinder(channels=[4, 4], stride=[4, 2])
    finder.coarse_logits = lambda _: 20 * torch.eye(12)[classes].T.expand(1, 8, -1, -1).transpose(1, 2)
    assert finder.surfaces(torch.ones(1, 1, 32, 512))[0, :, 9].round().tolist() == list(range(20, 81, 6))
