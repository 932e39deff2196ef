"""Dilation and erosion of boolean (B-scan, lateral, axial) by a disk."""

import math

import torch


def dilate(masks: torch.Tensor, radius: int) -> torch.Tensor:
    """A disk is a row of ever taller columns, so about four shifted ORs per pixel of radius make it."""
    source = masks.view(torch.uint8)  # torch vectorises OR on bytes, but not on booleans
    column, disk, reach = source.clone(), torch.zeros_like(source), 0
    for offset in range(radius, -1, -1):
        while reach < math.isqrt(radius**2 - offset**2):
            reach += 1
            _add_shifted(column, source, reach, dim=-1)
        _add_shifted(disk, column, offset, dim=-2)
    return disk.view(torch.bool)


def erode(masks: torch.Tensor, radius: int) -> torch.Tensor:
    """What lies beyond the border counts as set, so a lesion that the scan cuts off does not retreat from it."""
    return ~dilate(~masks, radius)


def _add_shifted(target: torch.Tensor, source: torch.Tensor, shift: int, *, dim: int) -> None:
    overlap = source.shape[dim] - shift
    if overlap > 0:
        target.narrow(dim, shift, overlap).bitwise_or_(source.narrow(dim, 0, overlap))
        target.narrow(dim, 0, overlap).bitwise_or_(source.narrow(dim, shift, overlap))
