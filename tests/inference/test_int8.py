import subprocess
import sys

import pytest
import torch
from torch.nn import functional as F

from angus_oct import BScanInferer, InputError, Predictor, ResidualUNet
from angus_oct.inference.folding import folded
from angus_oct.inference.int8 import has_int8, with_int8_blocks
from angus_oct.inference.predictions import most_likely
from angus_oct.networks.argmax import first_greatest
from angus_oct.simulate import simulate_bscans
from angus_transforms import rescale_bscans

needs_int8 = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="needs an x86 CPU")

# The largest products that there are, which AVX2 would clip if their weights were scaled one by one.
EXTREMES = """
import torch
from angus_oct.inference.int8 import Bytes, Int8Conv

x = torch.ones(1, 16, 8, 8).contiguous(memory_format=torch.channels_last)
print(float(Int8Conv(torch.ones(16, 16, 3, 3))(Bytes.of(x)).max()))
"""


@needs_int8
@pytest.mark.parametrize(("channels", "stride"), [((8, 16, 16), (2, 2)), ((3, 5), (1, 1))])
def test_any_unet_keeps_its_logits(channels, stride):
    torch.manual_seed(0)
    network, bscan = ResidualUNet(out_channels=3, channels=channels, stride=stride).eval(), torch.rand(1, 1, 48, 32)
    with torch.no_grad():
        given = bscan.clone()
        found, expected = with_int8_blocks(folded(network))(given), network(bscan)
        assert with_int8_blocks(folded(network))(0 * bscan).isfinite().all()
    assert torch.equal(given, bscan)
    assert 0 < (found - expected).std() < 0.05 * expected.std()


@needs_int8
def test_a_cpu_with_only_avx2_clips_no_sum(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    assert float(subprocess.check_output([sys.executable, "-c", EXTREMES])) == pytest.approx(16 * 9, rel=0.01)


@needs_int8
@pytest.mark.parametrize("bundle", ["angus", "retina", "anomaly_maps"])
def test_the_shipped_models_agree_with_float32_whatever_the_neighbours(bundle):
    bscans = rescale_bscans(simulate_bscans(6, size=(256, 496), seed=3).image).permute(1, 2, 3, 0)
    model, exact = (Predictor(bundle, device="cpu", overrides=one) for one in ({}, {"inferer#precision": "exact"}))
    found, expected = model.infer(bscans), exact.infer(bscans)
    assert 0 < (found[0] != expected[0]).sum() < 0.03 * (expected[0] > 0).sum()
    assert torch.equal(model.infer(bscans[..., 2:3]), found[..., 2:3])


def test_an_unknown_precision_is_refused():
    with pytest.raises(InputError, match="exact, fast, int8"):
        BScanInferer(precision="int4")


@pytest.mark.parametrize("zoom", [(1, 1), (2, 2), (4, 2)])
@pytest.mark.parametrize("corner", [(0, 0), (5, 3), (12, 6), (16, 10)])
def test_labels_are_those_of_the_fully_interpolated_logits(zoom, corner):
    logits = torch.randn(2, 5, 16, 10, generator=torch.Generator().manual_seed(sum(corner)))
    logits[:, 0] += 9
    logits[:, 0, corner[0] : corner[0] + 4, corner[1] : corner[1] + 4] -= 11
    logits[:, 2] -= 9
    fine = F.interpolate(logits, scale_factor=zoom, mode="bilinear")
    assert torch.equal(most_likely(logits, like=fine), fine.argmax(1, keepdim=True).byte())


@pytest.mark.parametrize("dim", [0, 1, -1])
def test_of_equal_values_the_first_is_the_greatest(dim):
    values = torch.randint(4, (5, 6, 7), generator=torch.Generator().manual_seed(0)).float()
    greatest, indices = first_greatest(values.clone(), dim)
    assert torch.equal(greatest, values.amax(dim)) and torch.equal(indices.long(), values.argmax(dim))
