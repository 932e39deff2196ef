"""Removing thin parts of a mask."""

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from angus_transforms._arguments import whole
from angus_transforms._bscans import as_batch, as_sample, on_masks
from angus_transforms._dictionary import EachKey
from angus_transforms._disk import dilate, erode


def open_mask(mask: torch.Tensor, radius: int) -> torch.Tensor:
    """`Open` for (..., lateral, axial)."""
    return on_masks(lambda masks: dilate(erode(masks, radius), radius), mask)


class Open(Transform):
    """`dilate(erode(mask))` by the disk `x² + y² <= radius²`, in each B-scan on its own.

    Example:
        >>> Open(radius=1)(torch.tensor([[[0, 1, 0, 1, 1, 1, 0]]])).tolist()
        [[[0, 0, 0, 1, 1, 1, 0]]]
    """

    def __init__(self, *, radius: int = 2) -> None:
        self.radius = whole("radius", radius, 0)

    def __call__(self, data: NdarrayOrTensor) -> torch.Tensor:
        return as_sample(open_mask(as_batch(data), self.radius), data)


class Opend(EachKey):
    """Dictionary form of `Open`."""

    def __init__(self, keys: KeysCollection, *, radius: int = 2, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, Open(radius=radius), allow_missing_keys)
