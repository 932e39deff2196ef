"""WeakAnD in one deterministic pass: a network that has learned the maps which sampling gives."""

import logging
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from angus_oct.anomaly.weakand.threshold import Scored, ThresholdDetector
from angus_oct.errors import InputError
from angus_oct.inference.folding import channels_last
from angus_oct.inference.weights import read_weights
from angus_oct.networks.bayesian_unet import BayesianUNet
from angus_oct.networks.retina import RetinaFinder
from angus_oct.networks.unet import ResidualUNet

logger = logging.getLogger(__name__)


class DistilledWeakAnD(ThresholdDetector):
    """Marks where a student expects WeakAnD's map. The score is that probability.

    Args:
        student: gives the logits of "not marked" and "marked".
        layers, retina: the teacher's networks. They are only stored: for the `paper` overlay, and for other models.
        shaping: turns the "mask" above the threshold into the map.
        least_threshold: a fit goes no lower. The student has seen the healthy scans, so they alone would allow any.
        threshold: replaces the fitted one, which is stored with the weights.
    """

    def __init__(
        self,
        *,
        student: ResidualUNet,
        layers: BayesianUNet,
        retina: RetinaFinder,
        shaping: Callable[[dict], dict],
        least_threshold: float,
        threshold: float | None = None,
        **others: Any,
    ) -> None:
        if others:
            raise InputError(f"the single pass has no setting '{next(iter(others))}'; the overlay paper.json samples")
        super().__init__(threshold, default=least_threshold, least=least_threshold)
        self.student, self.layers, self.retina, self.shaping = student, layers, retina, shaping

    def score(self, bscans: torch.Tensor) -> Scored:
        score = self.student.to_input_size(self.student.strided_logits(bscans).diff(dim=1)).sigmoid_()
        return score, score.new_zeros(len(score), score.shape[2])

    def mark(self, score: torch.Tensor, bottom: torch.Tensor, threshold: torch.Tensor | float) -> torch.Tensor:
        return (
            self.shaping({"mask": (score > threshold).movedim(0, -1)})["mask"].as_subclass(torch.Tensor).movedim(-1, 0)
        )


def start_student(student: nn.Module, bundle_root: str | None, teacher: nn.Module) -> nn.Module:
    """Start from the student in a bundle, or else from the teacher's blocks, if either has this one's shape."""
    stored = read_weights(bundle_root) if bundle_root else {}
    fresh = student.state_dict()
    earlier = {key.removeprefix("student."): value for key, value in stored.items() if key.startswith("student.")}
    blocks = {re.sub(r"(coder\.\d+)\.0\.", r"\1.", key): value for key, value in teacher.state_dict().items()}
    blocks |= {key: value for key, value in fresh.items() if key.startswith("head.")}
    for source, weights in ((f"the weights in {bundle_root}", earlier), ("the layer network's weights", blocks)):
        if {key: value.shape for key, value in weights.items()} == {key: value.shape for key, value in fresh.items()}:
            student.load_state_dict(weights)
            logger.info("Starting from %s", source)
            break
    else:
        logger.info("Training from scratch")
    return channels_last(student)
