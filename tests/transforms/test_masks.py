import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai.transforms import Compose
from scipy import ndimage
from skimage.measure import label
from skimage.morphology import disk

import angus_transforms as transforms
from angus_transforms.small_components import _by_flooding


@st.composite
def masks(draw):
    shape = (2, draw(st.integers(1, 16)), draw(st.integers(1, 16)))
    density = draw(st.sampled_from([0.05, 0.2, 0.4, 0.9]))
    return np.random.default_rng(draw(st.integers(0, 999))).random(shape) < density


def cast_rays(mask, votes):
    result = mask.copy()
    for x, y in itertools.product(*map(range, mask.shape)):
        rays = mask[:x, y], mask[x + 1 :, y], mask[x, :y], mask[x, y + 1 :]
        result[x, y] |= sum(ray.any() for ray in rays) >= votes
    return result


@given(batch=masks(), rounds=st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_ray_casting_equals_walking_each_ray(batch, rounds, device):
    result = transforms.majority_ray_cast(torch.tensor(batch, device=device), rounds)
    for votes in rounds:
        batch = np.stack([cast_rays(mask, votes) for mask in batch])
    assert result.tolist() == batch.tolist()


@given(batch=masks(), min_size=st.integers(0, 14))
@pytest.mark.parametrize("remove", [transforms.remove_small_components, _by_flooding])
def test_small_components_go_and_others_stay(remove, batch, min_size, device):
    components = [label(mask, connectivity=2) for mask in batch]
    expected = batch & np.stack([np.bincount(numbers.ravel())[numbers] >= min_size for numbers in components])
    assert remove(torch.tensor(batch, device=device), min_size).tolist() == expected.tolist()


@given(batch=masks(), radius=st.integers(0, 5))
def test_closing_and_opening_equal_scipys(batch, radius, device):
    footprint, tensor = disk(radius)[None], torch.tensor(batch, device=device)
    closed = ndimage.binary_erosion(ndimage.binary_dilation(batch, footprint), footprint, border_value=1)
    opened = ndimage.binary_dilation(ndimage.binary_erosion(batch, footprint, border_value=1), footprint)
    assert transforms.close_mask(tensor, radius).tolist() == closed.tolist()
    assert transforms.open_mask(tensor, radius).tolist() == opened.tolist()


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.float32])
def test_the_chain_fills_a_ring_and_drops_a_speck_in_that_bscan_alone(dtype, device):
    radius = (torch.arange(-20, 21)[:, None] ** 2 + torch.arange(-30, 31) ** 2).sqrt()
    volume = torch.zeros(1, 41, 61, 2, dtype=dtype, device=device)
    volume[0, ..., 0] = (radius > 10) & (radius < 13)
    volume[0, 2:5, 2:5, 0] = 1
    before = volume.clone()
    steps = transforms.RemoveSmallComponentsd, transforms.MajorityRayCastd, transforms.Closed, transforms.Opend
    result = Compose([step("anomaly") for step in steps])({"anomaly": volume})["anomaly"].cpu()
    assert result.dtype == dtype and torch.equal(volume, before)
    assert result[0, radius < 12, 0].all() and not result[0, radius > 14, 0].any() and not result[..., 1].any()


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("MajorityRayCast", "votes", 5),
        ("Close", "radius", -1),
        ("Open", "radius", 1.5),
        ("RemoveSmallComponents", "min_size", -3),
        ("MergeAnomaly", "num_classes", 0),
        ("ResampleBScans", "mode", "cubic"),
        ("ResampleBScans", "spacing", 0.01),
        ("RandOCTAugment", "flip", 2),
        ("RandOCTAugmentBatch", "gamma", 0.3),
    ],
)
def test_a_bad_argument_is_quoted_at_construction(name, argument, value):
    with pytest.raises(ValueError, match=f"{argument}.*{value}"):
        getattr(transforms, name)(**{argument: value})
