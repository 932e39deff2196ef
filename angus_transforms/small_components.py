"""Dropping specks from a mask."""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform
from scipy import ndimage

from angus_transforms._arguments import whole
from angus_transforms._bscans import as_batch, as_sample, on_masks
from angus_transforms._dictionary import EachKey


def remove_small_components(mask: torch.Tensor, min_size: int) -> torch.Tensor:
    """`RemoveSmallComponents` for (..., lateral, axial)."""
    return on_masks(partial(_by_labelling if mask.is_cpu else _by_flooding, min_size=min_size), mask)


def _by_labelling(masks: torch.Tensor, min_size: int) -> torch.Tensor:
    kept = masks.numpy().copy()
    for mask in kept:
        components = ndimage.label(mask, structure=np.ones((3, 3)))[0][mask]
        mask[mask.copy()] = np.bincount(components)[components] >= min_size
    return torch.from_numpy(kept)


def _by_flooding(masks: torch.Tensor, min_size: int) -> torch.Tensor:
    """For a GPU: a small component's highest pixel number floods all of it in fewer than `min_size` steps."""

    def highest_neighbour(values: torch.Tensor) -> torch.Tensor:
        return F.max_pool2d(torch.where(masks, values, -torch.inf), 3, stride=1, padding=1)

    pixels = masks.shape[1:].numel()
    dtype = torch.float32 if pixels <= 2**24 else torch.float64
    numbers = torch.arange(pixels, dtype=dtype, device=masks.device).view(masks.shape[1:])
    flood = numbers.expand(masks.shape)
    for _ in range(min_size - 2):
        flood = highest_neighbour(flood)
    # A flooded region that touches another is part of a large component, however few pixels it has.
    touches = highest_neighbour(flood) != -highest_neighbour(-flood)
    weights = ((1 + min_size * touches.float()) * masks).flatten(1)
    regions = torch.where(masks, flood, numbers).long().flatten(1)
    sizes = torch.zeros_like(weights).scatter_add_(1, regions, weights)
    return masks & (sizes.gather(1, regions) >= min_size).view(masks.shape)


class RemoveSmallComponents(Transform):
    """Clear the 8-connected components of fewer than `min_size` pixels, in each B-scan on its own.

    Example:
        >>> RemoveSmallComponents(min_size=2)(torch.tensor([[[1, 0, 1, 1, 0, 1]]])).tolist()
        [[[0, 0, 1, 1, 0, 0]]]
    """

    def __init__(self, *, min_size: int = 10) -> None:
        self.min_size = whole("min_size", min_size, 0)

    def __call__(self, data: NdarrayOrTensor) -> torch.Tensor:
        return as_sample(remove_small_components(as_batch(data), self.min_size), data)


class RemoveSmallComponentsd(EachKey):
    """Dictionary form of `RemoveSmallComponents`."""

    def __init__(self, keys: KeysCollection, *, min_size: int = 10, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, RemoveSmallComponents(min_size=min_size), allow_missing_keys)
