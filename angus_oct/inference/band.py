"""Finds the rows that can hold the retina, so that networks skip the empty half of a B-scan."""

import torch
from torch.nn import functional as F

CELL = (32, 8)  # pixels averaged, lateral and axial: enough to flatten speckle
TISSUE = 0.25  # of the way from the background's brightness to the brightest cell's
MARGIN_ABOVE, MARGIN_BELOW = 40, 16


def retina_band(bscans: torch.Tensor, multiple: int) -> tuple[list[int], list[int]]:
    """The first row and the height of each B-scan's band, which depend on that B-scan alone.

    Both are multiples of `multiple`, so a network pools the same pixels together as it would in the whole B-scan.
    """
    cells = F.avg_pool2d(bscans, CELL, ceil_mode=True)[:, 0]
    background = cells.flatten(1).median(1, keepdim=True).values
    profile = cells.amax(1) - background
    tissue = (profile >= TISSUE * profile.amax(1, keepdim=True)).int()
    first = tissue.argmax(1) * CELL[1] - MARGIN_ABOVE
    last = (tissue.shape[1] - tissue.flip(1).argmax(1)) * CELL[1] + MARGIN_BELOW

    depth = round_up(bscans.shape[-1], multiple)
    starts = first.clamp_min(0) // multiple * multiple
    return starts.tolist(), [round_up(height, multiple) for height in (last.clamp_max(depth) - starts).tolist()]


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
