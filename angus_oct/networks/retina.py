"""The top and bottom of the retina, in healthy and diseased eyes."""

from collections.abc import Sequence

import torch
from torch.nn import functional as F

from angus_oct.networks.argmax import first_greatest
from angus_oct.networks.unet import ResidualUNet

BLANK_BRIGHTNESS = 0.1  # of the average column's; a vessel's shadow keeps far more
BLANK_MARGIN = 4  # columns


class RetinaFinder(ResidualUNet):
    """Classifies pixels as above the inner limiting membrane (0), retina (1) or below Bruch's membrane (2)."""

    def __init__(
        self, *, channels: Sequence[int] = (16, 16, 32, 48, 64), stride: Sequence[int] = (4, 2), out_channels: int = 3
    ) -> None:
        super().__init__(out_channels=out_channels, channels=channels, stride=stride)

    @torch.jit.unused
    def bounds(self, bscans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The retina's top and bottom edge in each column, in rows, each (batch, lateral).

        Each edge is the cut of its column that agrees best with the probabilities, so a stray patch in the vitreous
        or the choroid does not move it.
        """
        probabilities = self(bscans).softmax(1)
        top = best_cut(probabilities[:, 0])
        bottom = torch.maximum(top, best_cut(1 - probabilities[:, 2]))
        return top, torch.where(blank_columns(bscans), top, bottom)


def blank_columns(bscans: torch.Tensor) -> torch.Tensor:
    """The (batch, lateral) columns that registration left blank at the sides, where any edge would be made up."""
    brightness = bscans.float().mean(-1)
    blank = (brightness <= BLANK_BRIGHTNESS * brightness.mean(-1, keepdim=True)).float()
    return F.max_pool1d(blank, 2 * BLANK_MARGIN + 1, 1, BLANK_MARGIN)[:, 0] > 0


def best_cut(above: torch.Tensor, level: float = 0.5) -> torch.Tensor:
    """The row that best parts each column into probabilities over `level` above it, and under `level` below it."""
    gain, row = first_greatest((above.float() - level).cumsum_(-1), -1)
    return torch.where(gain > 0, row + 1, 0)


def between(top: torch.Tensor, bottom: torch.Tensor, depth: int) -> torch.Tensor:
    """The (batch, 1, lateral, axial) mask of the rows between two edges."""
    centres = torch.arange(depth, device=top.device) + 0.5
    return (centres >= top[:, None, :, None]) & (centres < bottom[:, None, :, None])


def retina_classes(layers: torch.Tensor) -> torch.Tensor:
    """`RetinaFinder`'s classes for a layer map, whose third axis is the axial one."""
    inside = layers > 0
    return 2 * inside.cummax(2).values.to(torch.uint8) - inside.to(torch.uint8)
