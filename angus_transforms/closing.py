"""Bridging narrow gaps in a mask."""

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from angus_transforms._arguments import whole
from angus_transforms._bscans import as_batch, as_sample, on_masks
from angus_transforms._dictionary import EachKey
from angus_transforms._disk import dilate, erode


def close_mask(mask: torch.Tensor, radius: int) -> torch.Tensor:
    """`Close` for (..., lateral, axial)."""
    return on_masks(lambda masks: erode(dilate(masks, radius), radius), mask)


class Close(Transform):
    """`erode(dilate(mask))` by the disk `x² + y² <= radius²`, in each B-scan on its own.

    Example:
        >>> Close(radius=1)(torch.tensor([[[1, 0, 1, 0, 0, 0, 1]]])).tolist()
        [[[1, 1, 1, 0, 0, 0, 1]]]
    """

    def __init__(self, *, radius: int = 4) -> None:
        self.radius = whole("radius", radius, 0)

    def __call__(self, data: NdarrayOrTensor) -> torch.Tensor:
        return as_sample(close_mask(as_batch(data), self.radius), data)


class Closed(EachKey):
    """Dictionary form of `Close`."""

    def __init__(self, keys: KeysCollection, *, radius: int = 4, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, Close(radius=radius), allow_missing_keys)
