"""What a CPU can tell of the GPU path. Fake CUDA tensors have dtypes and devices, and raise if a value is read."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from angus_oct import ResidualUNet, SegmentationLoss
from angus_oct.inference.folding import folded


class WidestFloat32(TorchDispatchMode):
    """The most channels of any float32 activation, which is told from weights by its batch size."""

    channels = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result.dtype == torch.float32 and result.shape[:1] == (7,):
            self.channels = max(self.channels, result.shape[1])
        return result


@pytest.fixture
def cuda_autocast():
    torch.set_autocast_enabled("cuda", True)  # `torch.autocast` turns itself off without a GPU
    yield
    torch.set_autocast_enabled("cuda", False)


@pytest.mark.parametrize("prepare", [torch.nn.Module.eval, folded])
def test_only_the_logits_are_float32(prepare, cuda_autocast):
    network = prepare(ResidualUNet(out_channels=3, channels=(8, 16, 32), stride=(2, 2)))
    state = network.state_dict()
    with FakeTensorMode(), torch.no_grad(), torch.device("cuda"):
        weights = {name: torch.empty(like.shape, dtype=like.dtype) for name, like in state.items()}
        with WidestFloat32() as widest:
            logits = torch.func.functional_call(network, weights, torch.empty(7, 1, 32, 32))
    assert widest.channels == 3
    assert logits.dtype == torch.float32


@pytest.mark.parametrize("dice", [0, 1])
def test_the_loss_and_its_gradient_never_wait_for_a_value(dice):
    logits = torch.empty(2, 3, 8, 8, device="meta", requires_grad=True)
    labels = torch.empty(2, 1, 8, 8, device="meta", dtype=torch.uint8)
    SegmentationLoss(weights=torch.ones(3, device="meta"), dice=dice)(logits, labels).backward()
    assert logits.grad.shape == logits.shape
