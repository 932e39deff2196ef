"""WeakAnD: anomaly maps from the uncertainty of a network that knows only healthy layers."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.networks.bayesian_unet import BayesianUNet
from angus_oct.networks.retina import RetinaFinder, between
from angus_transforms import close_mask, majority_ray_cast, open_mask, remove_small_components, shift_columns

PAPER_THRESHOLD = 0.1
EDGE_ROWS = 4  # this near the retina's edges, the two networks may differ in a healthy eye too


class WeakAnD(nn.Module):
    """Maps B-scans (batch, 1, lateral, axial) to two channels: the 0/1 anomaly map and the score.

    Args:
        passes: Monte Carlo samples.
        no_layer: the weight in the score of finding no layer inside the retina. A large cyst is confidently taken for
            vitreous, so the variance alone forms only a ring around it.
        smoothing: (lateral, axial) box over which the coarse score is averaged. It dims the thin lines of doubt along
            healthy layer borders. Both sides are odd.
        margin: rows beyond the retina that may still be marked. `None` allows the whole B-scan.
        min_size: smaller components above the threshold are dropped.
        votes: one round of majority-ray-casting for each entry.
        closing, opening: disk radii in pixels.
        threshold: replaces the fitted one, which is stored with the weights.
    """

    threshold: torch.Tensor

    def __init__(
        self,
        *,
        layers: BayesianUNet,
        retina: RetinaFinder,
        passes: int,
        no_layer: float,
        smoothing: Sequence[int],
        margin: int | None,
        min_size: int,
        votes: Sequence[int],
        closing: int,
        opening: int,
        threshold: float | None = None,
    ) -> None:
        super().__init__()
        self.layers, self.retina = layers, retina
        self.passes, self.no_layer, self.smoothing, self.margin = passes, no_layer, tuple(smoothing), margin
        self.min_size, self.votes, self.closing, self.opening = min_size, votes, closing, opening
        self.given_threshold = threshold
        self.register_buffer("threshold", torch.tensor(PAPER_THRESHOLD if threshold is None else float(threshold)))
        self.register_load_state_dict_post_hook(_keep_given_threshold)

    def forward(self, bscans: torch.Tensor) -> torch.Tensor:
        score, bottom = self.score(bscans)
        return torch.cat([self.mark(score, bottom, self.threshold), score], 1)

    def score(self, bscans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The uncertainty, and the row of Bruch's membrane in each column."""
        logits, variance = self.layers.sample(bscans, self.passes)
        (top, bottom), depth = self.retina.bounds(bscans), bscans.shape[-1]
        inside = F.interpolate(between(top + EDGE_ROWS, bottom - EDGE_ROWS, depth).float(), variance.shape[2:])
        doubt = variance + self.no_layer * inside * logits.softmax(1)[:, :1]
        padding = [side // 2 for side in self.smoothing]
        score = self.layers.to_input_size(F.avg_pool2d(doubt, self.smoothing, 1, padding))
        if self.margin is not None:
            judged = between(top - self.margin, bottom + self.margin, depth) & (bottom > top)[:, None, :, None]
            score = score.clamp_min(1e-6) * judged
        return score, bottom

    def mark(self, score: torch.Tensor, bottom: torch.Tensor, threshold: torch.Tensor | float) -> torch.Tensor:
        """Threshold the score and grow it into blobs, with Bruch's membrane level so that rays follow the layers."""
        shifts = (bottom.amax(-1, keepdim=True) - bottom).long()[:, None]
        mask = shift_columns(remove_small_components(score > threshold, self.min_size), shifts)
        for votes in self.votes:
            mask = majority_ray_cast(mask, votes)
        mask = shift_columns(open_mask(close_mask(mask, self.closing), self.opening), -shifts)
        return mask if self.margin is None else mask & (score > 0)


def _keep_given_threshold(detector: WeakAnD, _: object) -> None:
    if detector.given_threshold is not None:
        detector.threshold.fill_(detector.given_threshold)
