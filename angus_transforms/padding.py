"""The white wedges and empty regions that registration leaves around a B-scan."""

import torch
import torch.nn.functional as F

from angus_transforms._hits import first_and_last, positions


def padding_mask(padding_like: torch.Tensor, *, margin: int = 0) -> torch.Tensor:
    """The pixels of a boolean (..., lateral, axial) that reach the top or bottom of their column, plus a margin.

    A shifted and rotated B-scan is convex, so this covers slivers at its sides too. Saturated tissue is spared,
    because the vitreous parts it from the border.
    """
    depth = padding_like.shape[-1]
    first, last = first_and_last(~padding_like, -1)
    above, below = (_widen(run, margin) for run in (first, depth - 1 - last))
    rows = positions(padding_like, -1)
    return (rows < above) | (rows >= depth - below)


def _widen(run: torch.Tensor, margin: int) -> torch.Tensor:
    longest = F.max_pool1d(run.reshape(-1, 1, run.shape[-2]).float(), 2 * margin + 1, stride=1, padding=margin)
    return (longest + margin * (longest > margin)).view(run.shape).to(run.dtype)
