"""The eleven surfaces of the retina, in healthy and diseased eyes."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch.nn import functional as F

from angus_oct.networks.retina import RetinaFinder, best_cut, blank_columns, retina_classes

SURFACES = 11
REACH = 3  # rows on either side of a cut, whose probabilities place it within a pixel
RETINA_ROWS, CHOROID_ROWS = 24, 48


class LayerFinder(RetinaFinder):
    """Classifies pixels as above the retina (0), one of its ten layers, or below Bruch's membrane (11)."""

    def __init__(self, *, channels: Sequence[int], stride: Sequence[int]) -> None:
        super().__init__(channels=channels, stride=stride, out_channels=SURFACES + 1)

    @torch.jit.unused
    def surfaces(self, bscans: torch.Tensor) -> torch.Tensor:
        """The rows (batch, 11, lateral) of the surfaces, in order. In a blank column they all meet.

        Each is the cut of its column that agrees best with the probabilities. They are found on the network's own
        columns and then interpolated, as twelve planes of full size would cost more than the network.
        """
        width, depth = bscans.shape[-2:]
        logits = self.strided_logits(bscans)
        with torch.autocast(bscans.device.type, enabled=False):
            above = F.interpolate(logits, (logits.shape[2], depth), mode="bilinear").softmax(1)[:, :-1]
            for upper, lower in pairwise(above.unbind(1)):  # several times faster than `cumsum`
                lower.add_(upper)
            above.mul_(_before_the_depths(above))
            cuts = best_cut(above)
            near = cuts.long()[..., None] + torch.arange(-REACH, REACH, device=cuts.device)
            rows = cuts - REACH + above.gather(-1, near.clamp(0, depth - 1)).sum(-1)
            rows = F.interpolate(rows.clamp(0, depth), width, mode="linear").cummax(1).values
        return torch.where(blank_columns(bscans)[:, None], rows[:, :1], rows)

    @torch.jit.unused
    def bounds(self, bscans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        surfaces = self.surfaces(bscans)
        return surfaces[:, 0], surfaces[:, -1]


def _before_the_depths(above: torch.Tensor) -> torch.Tensor:
    """False once a column has passed a retina and a choroid. Out of their sight, the dark depths look like vitreous."""
    passed_retina = (above[:, -1:] - above[:, :1]).cumsum(-1) > RETINA_ROWS
    return ((1 - above[:, -1:]) * passed_retina).cumsum(-1) < CHOROID_ROWS


def layer_classes(layers: torch.Tensor) -> torch.Tensor:
    """`LayerFinder`'s classes for a layer map, whose third axis is the axial one."""
    return torch.where(retina_classes(layers) == 2, SURFACES, layers)
