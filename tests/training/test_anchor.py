import copy

import pytest
import torch

from angus_oct import ResidualUNet, TrainingInferer
from angus_oct.training.anchor import Anchor
from angus_oct.training.start import Start


def anchored(weight):
    torch.manual_seed(0)
    network, images = ResidualUNet(out_channels=3, channels=(4, 8)), torch.rand(2, 1, 32, 32)
    start = Start(network=copy.deepcopy(network).eval(), rows={}, new=[])
    anchor = Anchor(start=start, weight=weight, inferer=TrainingInferer(bfloat16=False), loss=lambda *_: 1.0)
    return anchor, network, anchor.infer(images, network), start.network(images)


def test_only_a_change_where_the_start_was_right_costs():
    anchor, _, logits, before = anchored(0.5)
    right = before.argmax(1, keepdim=True).byte()
    changed = logits + torch.tensor([3.0, 0, 0])[:, None, None]
    assert anchor.loss(logits + 7, right).item() == pytest.approx(1, abs=1e-5), "a shift of all logits changes nothing"
    assert 1.5 < anchor.loss(changed, right).item() <= 2.001
    assert anchor.loss(changed, (right + 1) % 3).item() == anchor.loss(changed, right * 0 + 255).item() == 1


@pytest.mark.parametrize(("weight", "kept"), [(0.3, True), (0, False)])
def test_the_batch_norms_keep_their_statistics(weight, kept):
    _, network, logits, before = anchored(weight)
    assert torch.allclose(logits, before, atol=1e-4) == kept
    assert (not network.encoder[0].body[1].running_mean.any()) == kept
