"""Resizing B-scans with the outer edges, and so the pixel centres, aligned."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F

from angus_transforms._bscans import blank_bscans, in_chunks

Size = tuple[int, int]
MODES = ("bilinear", "nearest", "label")


def checked_mode(mode: str) -> str:
    if mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
    return mode


def resize_bscans(batch: torch.Tensor, size: Size, mode: str) -> torch.Tensor:
    """Resize (batch, channel, lateral, axial). Only "bilinear" changes the dtype, from integers to float32."""
    if mode == "bilinear":
        dtype = batch.dtype if batch.is_floating_point() else torch.float32
        if batch.shape[-2:] == size:
            return batch.to(dtype)
        return in_chunks(lambda chunk: _bilinear(chunk, size).to(dtype), batch)
    if batch.shape[-2:] == size:
        return batch
    if batch.dtype == torch.uint16:  # which torch 2.8 cannot index
        return resize_bscans(batch.int(), size, mode).to(torch.uint16)
    # Along a single axis the label with the most weight is the nearest one.
    has_corners = mode == "label" and size[0] > batch.shape[-2] and size[1] > batch.shape[-1]
    resize = partial(_heaviest_label if has_corners else _nearest, size=size)
    return _sparse_nearest(batch, size) if batch.is_cpu and not has_corners else in_chunks(resize, batch)


def _bilinear(batch: torch.Tensor, size: Size) -> torch.Tensor:
    shrinks = size[0] < batch.shape[-2] or size[1] < batch.shape[-1]
    return F.interpolate(batch.float().contiguous(), size, mode="bilinear", align_corners=False, antialias=shrinks)


def _nearest_indices(batch: torch.Tensor, size: Size) -> Iterator[torch.Tensor]:
    """The old column of each new one, and then the same for the rows."""
    for old, new in zip(batch.shape[-2:], size, strict=True):
        index = torch.arange(new, device=batch.device)
        # Halving puts every new centre between two old ones. Always taking the same one would shift the mask.
        yield ((2 * index + 1) * old - index % 2) // (2 * new)


def _nearest(batch: torch.Tensor, size: Size) -> torch.Tensor:
    columns, rows = _nearest_indices(batch, size)
    return batch[..., columns, :][..., rows]


def _sparse_nearest(batch: torch.Tensor, size: Size) -> torch.Tensor:
    """Writes only the rows that hold a label."""
    result = blank_bscans((*batch.shape[:2], *size), batch.dtype, batch.device).mT
    columns, rows = (indices.numpy() for indices in _nearest_indices(batch, size))
    for frame, old in zip(result.flatten(0, 1).numpy(), batch.detach().flatten(0, 1).numpy(), strict=True):
        filled = np.flatnonzero(old.any(0)[rows])
        frame[filled] = old.take(columns, 0).T[rows[filled]]
    return result.mT


def _heaviest_label(batch: torch.Tensor, size: Size) -> torch.Tensor:
    first, *others = batch.unique()
    labels = first.expand(*batch.shape[:2], *size)
    heaviest = _bilinear(batch == first, size)
    for label in others:
        weight = _bilinear(batch == label, size)
        labels = torch.where(weight > heaviest, label, labels)
        heaviest = torch.maximum(weight, heaviest)
    return labels.contiguous()
