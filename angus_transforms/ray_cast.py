"""Filling what a mask surrounds."""

from collections.abc import Sequence
from functools import partial, reduce

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform
from monai.utils import ensure_tuple

from angus_transforms._arguments import whole
from angus_transforms._bscans import as_batch, as_sample, on_masks
from angus_transforms._dictionary import EachKey
from angus_transforms._hits import first_and_last, positions


def majority_ray_cast(mask: torch.Tensor, votes: int | Sequence[int]) -> torch.Tensor:
    """`MajorityRayCast` for (..., lateral, axial)."""
    return on_masks(partial(reduce, _cast, ensure_tuple(votes)), mask)


def _cast(masks: torch.Tensor, votes: int) -> torch.Tensor:
    hits = torch.zeros_like(masks, dtype=torch.uint8)
    for dim in (-2, -1):
        first, last = first_and_last(masks, dim)
        hits += (positions(masks, dim) >= first).view(torch.uint8)
        hits += (positions(masks, dim) <= last).view(torch.uint8)
    return hits >= votes


class MajorityRayCast(Transform):
    """Set each pixel from which at least `votes` of four rays (left, right, up, down) meet the mask.

    Uncertainty forms a ring around a large lesion, and this fills it. Each B-scan is treated on its own.

    Args:
        votes: from 1 to 4, one number for each round.

    Example:
        >>> cup = torch.tensor([[[1, 0, 1], [1, 0, 1], [1, 1, 1]]])
        >>> MajorityRayCast(votes=3)(cup).tolist()
        [[[1, 1, 1], [1, 1, 1], [1, 1, 1]]]
        >>> MajorityRayCast(votes=4)(cup).tolist()
        [[[1, 0, 1], [1, 0, 1], [1, 1, 1]]]
    """

    def __init__(self, *, votes: int | Sequence[int] = (3, 4)) -> None:
        self.votes = [whole("votes", count, 1, 4) for count in ensure_tuple(votes)]

    def __call__(self, data: NdarrayOrTensor) -> torch.Tensor:
        return as_sample(majority_ray_cast(as_batch(data), self.votes), data)


class MajorityRayCastd(EachKey):
    """Dictionary form of `MajorityRayCast`."""

    def __init__(
        self, keys: KeysCollection, *, votes: int | Sequence[int] = (3, 4), allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, MajorityRayCast(votes=votes), allow_missing_keys)
