"""Which way up a rescaled B-scan is: light enters the retina at a sharp edge, and fades slowly in the choroid."""

import torch
import torch.nn.functional as F

from angus_transforms._hits import first_and_last
from angus_transforms.padding import padding_mask

THUMBNAIL = (64, 128)
GLOW_ROWS = (2, 8)  # of the thumbnail, beyond the bright layers
GLOW_WEIGHT = 0.3
# Real scans score about 0.8. An eye with a dark choroid scores about 0 either way up, and must pass.
UPSIDE_DOWN_BELOW = -0.5


def uprightness(bscan: torch.Tensor) -> float:
    """Positive where a (lateral, axial) B-scan has its vitreous on top. Turning it over negates the score."""
    thumbnails = F.adaptive_avg_pool2d(torch.stack([bscan, padding_mask(bscan == 0).float()]), THUMBNAIL)
    return float(_sharp_rises(*F.avg_pool2d(thumbnails, (1, 2))) + GLOW_WEIGHT * _glow_below(thumbnails[0]))


def _sharp_rises(columns: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
    """From -1 to 1: whether the largest steps in depth lead to brighter or to darker pixels. Padding makes none."""
    steps = (columns.diff() * (padding[:, 1:] + padding[:, :-1] == 0)) ** 3
    return (steps.sum() / steps.abs().sum()).nan_to_num(0)


def _glow_below(columns: torch.Tensor) -> torch.Tensor:
    """From -1 to 1: the columns' vote on whether it is brighter just below the bright layers than just above them."""
    columns = F.avg_pool2d(columns[None], (2, 1))[0]
    first, last = first_and_last(columns > (columns.quantile(0.2, 1, True) + columns.amax(1, True)) / 2, -1)
    distances = torch.arange(*GLOW_ROWS)
    above, below = (
        columns.gather(1, rows.clamp(0, columns.shape[1] - 1)).mean(1) for rows in (first - distances, last + distances)
    )
    return (below - above).sign().mean()
