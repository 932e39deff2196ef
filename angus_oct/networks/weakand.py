"""WeakAnD: anomaly maps from the uncertainty of a network that knows only healthy layers."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.networks.bayesian_unet import BayesianUNet
from angus_oct.networks.retina import RetinaFinder, between
from angus_transforms import close_mask, majority_ray_cast, open_mask, remove_small_components, shift_columns


class WeakAnD(nn.Module):
    """Maps B-scans (batch, 1, lateral, axial) to two channels: the 0/1 anomaly map and the score.

    Args:
        passes: Monte Carlo samples.
        smoothing: (lateral, axial) box over which the coarse score is averaged. It dims the thin lines of doubt along
            healthy layer borders. Both sides are odd.
        margin: rows beyond the retina that may still be marked. `None` allows the whole B-scan.
        min_size: smaller components above the threshold are dropped.
        votes: one round of majority-ray-casting for each entry.
        closing, opening: disk radii in pixels.
    """

    threshold: torch.Tensor

    def __init__(
        self,
        *,
        layers: BayesianUNet,
        retina: RetinaFinder,
        passes: int,
        smoothing: Sequence[int],
        margin: int | None,
        min_size: int,
        votes: Sequence[int],
        closing: int,
        opening: int,
        threshold: float = 0.1,
    ) -> None:
        super().__init__()
        self.layers, self.retina = layers, retina
        self.passes, self.smoothing, self.margin = passes, tuple(smoothing), margin
        self.min_size, self.votes, self.closing, self.opening = min_size, votes, closing, opening
        self.register_buffer("threshold", torch.tensor(threshold))

    def forward(self, bscans: torch.Tensor) -> torch.Tensor:
        score, bottom = self.score(bscans)
        return torch.cat([self.mark(score, bottom, self.threshold), score], 1)

    def score(self, bscans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The uncertainty, and the row of Bruch's membrane in each column."""
        _, variance = self.layers.sample(bscans, self.passes)
        padding = [side // 2 for side in self.smoothing]
        score = self.layers.to_input_size(F.avg_pool2d(variance, self.smoothing, 1, padding)).float()
        top, bottom = self.retina.bounds(bscans)
        if self.margin is not None:
            score = score * between(top - self.margin, bottom + self.margin, score.shape[-1])
        return score, bottom

    def mark(self, score: torch.Tensor, bottom: torch.Tensor, threshold: torch.Tensor | float) -> torch.Tensor:
        """Threshold the score and grow it into blobs, with Bruch's membrane level so that rays follow the layers."""
        shifts = (bottom.amax(-1, keepdim=True) - bottom).long()[:, None]
        mask = shift_columns(remove_small_components(score > threshold, self.min_size), shifts)
        for votes in self.votes:
            mask = majority_ray_cast(mask, votes)
        return shift_columns(open_mask(close_mask(mask, self.closing), self.opening), -shifts)
