"""WeakAnD: anomaly maps from the uncertainty of a network that knows only healthy layers."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from monai.transforms import Compose
from torch.nn import functional as F

from angus_oct.anomaly.weakand.threshold import ThresholdDetector
from angus_oct.errors import InputError
from angus_oct.networks.bayesian_unet import BayesianUNet
from angus_oct.networks.retina import RetinaFinder, between
from angus_transforms import Closed, Flattend, MajorityRayCastd, Opend, RemoveSmallComponentsd

PAPER_THRESHOLD = 0.1
EDGE_ROWS = 4  # this near the retina's edges, the two networks may differ in a healthy eye too


class WeakAnD(ThresholdDetector):
    """Marks where a network of healthy layers is uncertain.

    Args:
        passes: Monte Carlo samples.
        no_layer: the weight in the score of finding no layer inside the retina. A large cyst is confidently taken for
            vitreous, so the variance alone forms only a ring around it.
        smoothing: (lateral, axial) box over which the coarse score is averaged. It dims the thin lines of doubt along
            healthy layer borders. Both sides are odd.
        margin: rows beyond the retina that may still be marked. `None` allows the whole B-scan.
        shaping: turns the "mask" above the threshold into the map. It also gets Bruch's membrane as "surface".
        threshold: replaces the fitted one, which is stored with the weights.
        sizes: in place of `shaping`, as the configs of version 0.1 give them.
    """

    def __init__(
        self,
        *,
        layers: BayesianUNet,
        retina: RetinaFinder,
        passes: int,
        no_layer: float,
        smoothing: Sequence[int],
        margin: int | None,
        shaping: Callable[[dict], dict] | None = None,
        threshold: float | None = None,
        **sizes: Any,
    ) -> None:
        super().__init__(threshold, default=PAPER_THRESHOLD)
        self.layers, self.retina = layers, retina
        self.passes, self.no_layer, self.smoothing, self.margin = passes, no_layer, tuple(smoothing), margin
        if shaping and sizes:
            raise InputError(f"WeakAnD has no setting '{next(iter(sizes))}'; its transforms stand in 'shaping'")
        self.shaping = shaping or _shaping_of(**sizes)
        self.register_load_state_dict_pre_hook(_drop_student)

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
        data = {"mask": (score > threshold).movedim(0, -1), "surface": bottom.T}
        mask = self.shaping(data)["mask"].as_subclass(torch.Tensor).movedim(-1, 0)
        return mask if self.margin is None else mask & (score > 0)


def _shaping_of(*, min_size: int, votes: Sequence[int], closing: int, opening: int) -> Compose:
    flatten = Flattend("mask")
    growing = MajorityRayCastd("mask", votes=votes), Closed("mask", radius=closing), Opend("mask", radius=opening)
    return Compose([RemoveSmallComponentsd("mask", min_size=min_size), flatten, *growing, flatten.inverse])


def _drop_student(_: WeakAnD, weights: dict[str, torch.Tensor], prefix: str, *__: Any) -> None:
    """A distilled model's weights hold its teacher's too, so that the `paper` overlay can sample from them."""
    for key in [key for key in weights if key.startswith(f"{prefix}student.")]:
        del weights[key]
