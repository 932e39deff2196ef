import pytest
import torch

from angus_oct.simulate import simulate_volume

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def volume():
    """uint8 (1, 256, 248, 3), whose corners hold no tissue."""
    pixels = simulate_volume(seed=0, shape=(256, 248, 3), disease="healthy").scan.as_tensor()
    return pixels.clamp(max=220)
