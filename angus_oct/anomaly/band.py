"""A B-scan's retina, flattened along Bruch's membrane and normalised in brightness and contrast."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch.nn import functional as F

from angus_oct.inference.inferers import BScanInferer
from angus_oct.inference.predictions import predict_retina
from angus_oct.networks.retina import RetinaFinder
from angus_transforms import shift_columns

MARGIN = 16  # rows kept above and below the retina: half a patch
DARK_AND_BRIGHT = (0.02, 0.98)  # quantiles of the retina
LEAST_CONTRAST = 0.05
SPECKLE_BOX = (5, 3)


@dataclass(frozen=True, kw_only=True)
class Band:
    """The rows of a flattened B-scan that hold the retina.

    Attributes:
        pixels: (lateral, rows); 0 lies halfway between the vitreous and the darkest tissue, and 1 is the brightest.
        retina: the mask from the retina's top to its bottom, of the same shape.
        shifts: how far each column was moved down.
        depth: the rows of the whole B-scan.
    """

    pixels: torch.Tensor
    retina: torch.Tensor
    shifts: torch.Tensor
    depth: int

    @classmethod
    def of(cls, bscan: torch.Tensor, retina: torch.Tensor) -> Self | None:
        """The band of a (lateral, axial) B-scan with its retina's mask, or `None` if the mask is empty."""
        thickness = retina.count_nonzero(-1)
        (found,) = thickness.nonzero(as_tuple=True)
        if not len(found):
            return None
        depth = bscan.shape[-1]
        bottom = retina.byte().argmax(-1) + thickness
        shifts = depth - min(MARGIN, depth - int(thickness.max())) - bottom
        rows = int(thickness.max()) + 2 * MARGIN
        pixels, mask = (shift_columns(image, shifts)[:, -rows:] for image in (bscan.float(), retina.bool()))

        # An empty border or the optic disc would make its neighbours look unusual, so the retina is mirrored into it.
        columns = torch.arange(len(bscan), device=bscan.device)
        nearest = found[(columns[:, None] - found).abs().argmin(1)]
        pixels = pixels[nearest[(2 * nearest - columns).clamp(0, len(bscan) - 1)]]
        return cls(pixels=_normalised(pixels, mask), retina=mask, shifts=shifts, depth=depth)

    def restore(self, values: torch.Tensor) -> torch.Tensor:
        """Put (..., lateral, rows) values back onto the B-scan's grid, with 0 outside the retina."""
        return shift_columns(F.pad(values * self.retina, (self.depth - self.retina.shape[-1], 0)), -self.shifts)


def _normalised(pixels: torch.Tensor, retina: torch.Tensor) -> torch.Tensor:
    padding = [side // 2 for side in SPECKLE_BOX]
    smooth = F.avg_pool2d(pixels[None], SPECKLE_BOX, 1, padding, count_include_pad=False)[0]
    darkest, bright = smooth[retina].quantile(pixels.new_tensor(DARK_AND_BRIGHT))
    above = (retina.byte().argmax(-1, keepdim=True) - MARGIN // 2).clamp_min(0)
    vitreous = smooth.gather(-1, above)[retina.any(-1)].median()
    # By the darkest tissue alone, a healthy outer nuclear layer would be as dark as fluid.
    dark = (darkest + vitreous) / 2
    return (pixels - dark) / (bright - dark).clamp_min(LEAST_CONTRAST)


def find_bands(finder: RetinaFinder, bscans: torch.Tensor) -> Iterator[tuple[int, Band]]:
    """The index and band of each B-scan of (batch, 1, lateral, axial) that shows a retina. Any size will do."""
    inferer = BScanInferer(predict=predict_retina, multiple=64)
    masks = inferer(bscans.permute(1, 2, 3, 0)[None], finder)[0, 0].movedim(-1, 0)
    for index, (bscan, mask) in enumerate(zip(bscans[:, 0], masks, strict=True)):
        if band := Band.of(bscan, mask):
            yield index, band


def map_bands(
    function: Callable[[Band], torch.Tensor], finder: RetinaFinder, bscans: torch.Tensor, *, channels: int
) -> torch.Tensor:
    """What `function` makes of each B-scan's band, as (batch, channels, lateral, axial) with 0 outside the retina."""
    results = bscans.new_zeros(len(bscans), channels, *bscans.shape[2:])
    for result, bscan, mask in zip(results, bscans[:, 0], predict_retina(finder, bscans)[:, 0], strict=True):
        if band := Band.of(bscan, mask):
            result[:] = band.restore(function(band))
    return results
