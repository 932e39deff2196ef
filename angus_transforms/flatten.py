"""Levelling a surface by shifting whole columns."""

from collections.abc import Hashable, Mapping
from typing import Any

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import InvertibleTransform, MapTransform
from monai.utils import TraceKeys

from angus_transforms._bscans import as_batch, as_sample, plain


def shift_columns(x: torch.Tensor, shifts: torch.Tensor) -> torch.Tensor:
    """Roll each column of (..., lateral, axial) down by a whole number of rows. `-shifts` undoes it exactly.

    `y[..., c, r] = x[..., c, (r - shifts[..., c]) mod depth]`, where `shifts` broadcasts to (..., lateral).
    """
    depth = x.shape[-1]
    columns = plain(x).reshape(-1, depth)
    starts = (-plain(shifts).to(x.device).round().long() % depth).expand(x.shape[:-1]).flatten()
    # Every rotation of a column is a window on two copies of it, so no index per pixel is needed.
    rotations = columns.repeat(1, 2).unfold(1, depth, 1)
    return rotations[torch.arange(len(columns), device=x.device), starts].reshape(x.shape)


class Flatten(InvertibleTransform):
    """Shift each column down until a surface, usually Bruch's membrane, is level with its deepest point in that B-scan.

    `shift = round(max(surface) - surface)`. Rows that leave at the bottom return at the top, so the inverse is exact.
    The surface is a row for each column, (lateral[, B-scan]); columns where it is NaN stay in place.

    Example:
        >>> flatten = Flatten()
        >>> flat = flatten(torch.eye(3, dtype=torch.uint8)[None], surface=torch.tensor([0.0, 1.0, 2.0]))
        >>> flat.tolist(), flatten.inverse(flat).tolist()
        ([[[0, 0, 1], [0, 0, 1], [0, 0, 1]]], [[[1, 0, 0], [0, 1, 0], [0, 0, 1]]])
    """

    def __call__(self, data: NdarrayOrTensor, surface: NdarrayOrTensor) -> torch.Tensor:  # type: ignore[override]
        batch = as_batch(data)
        expected = (data.shape[1], *data.shape[3:])
        if tuple(surface.shape) not in (expected, (1, *expected)):
            raise ValueError(f"the surface must have the shape {expected}, not {tuple(surface.shape)}")
        rows = plain(surface).float().reshape(data.shape[1], -1).T[:, None]
        shifts = (rows.nan_to_num(-torch.inf).amax(-1, keepdim=True) - rows).nan_to_num(0).round().long()
        return self.push_transform(as_sample(shift_columns(batch, shifts), data), extra_info={"shifts": shifts.cpu()})

    def inverse(self, data: MetaTensor) -> torch.Tensor:
        shifts = self.get_most_recent_transform(data)[TraceKeys.EXTRA_INFO]["shifts"]
        result = as_sample(shift_columns(as_batch(data), -torch.as_tensor(shifts)), data)
        self.pop_transform(result)
        return result


class Flattend(MapTransform, InvertibleTransform):
    """Dictionary form of `Flatten`."""

    def __init__(self, keys: KeysCollection, *, surface_key: str = "surface", allow_missing_keys: bool = False) -> None:
        super().__init__(keys, allow_missing_keys)
        self.surface_key = surface_key
        self.flatten = Flatten()

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.flatten(data[key], data[self.surface_key]) for key in self.key_iterator(data)}}

    def inverse(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.flatten.inverse(data[key]) for key in self.key_iterator(data)}}
