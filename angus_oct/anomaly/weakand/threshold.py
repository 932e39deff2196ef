"""A threshold on a score, and its fit to healthy scans."""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from ignite.engine import Events
from monai.engines import Trainer

from angus_oct.anomaly.detector import AnomalyDetector
from angus_oct.errors import InputError
from angus_oct.inference.inferers import BScanInferer
from angus_oct.training.batches import bscans_of
from angus_oct.training.bundle_writer import BundleWriter
from angus_transforms._bscans import spread

BISECTIONS = 9

Scored = tuple[torch.Tensor, torch.Tensor]

logger = logging.getLogger(__name__)


class ThresholdDetector(AnomalyDetector):
    """Shapes the pixels whose score exceeds a threshold into a map.

    Args:
        threshold: replaces the fitted one, which is stored with the weights.
        default: stands until a fit.
        least: no fit goes below it.
    """

    threshold: torch.Tensor

    def __init__(self, threshold: float | None, *, default: float, least: float = 0.0) -> None:
        super().__init__()
        self.given_threshold, self.least = threshold, least
        self.register_buffer("threshold", torch.tensor(default if threshold is None else float(threshold)))
        self.register_load_state_dict_post_hook(_keep_given_threshold)

    @abstractmethod
    def score(self, bscans: torch.Tensor) -> Scored:
        """The score, and the row of each column that `mark` takes for level."""

    @abstractmethod
    def mark(self, score: torch.Tensor, bottom: torch.Tensor, threshold: torch.Tensor | float) -> torch.Tensor:
        """The finished map."""

    def detect(self, bscans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        score, bottom = self.score(bscans)
        return self.mark(score, bottom, self.threshold), score

    def check_share(self, healthy_share: float | None) -> None:
        if healthy_share is not None and self.given_threshold is not None:
            raise InputError("give network_def a threshold, or a healthy_share to fit one to, not both")

    def fit(self, *, healthy: Iterable[Scored], healthy_share: float | None) -> None:
        """Find the lowest threshold that keeps to the share, from what `scored` gave. `None` keeps the present one."""
        if healthy_share is None:
            return
        stacks: Sequence[Scored] = list(healthy)
        allowed = healthy_share * sum(score.numel() for score, _ in stacks)

        def marks_too_much(threshold: float) -> bool:
            return sum(int(self.mark(*stack, threshold).count_nonzero()) for stack in stacks) > allowed

        low = high = self.least
        if marks_too_much(low):
            high = max(float(score.max()) for score, _ in stacks)
            for _step in range(BISECTIONS):
                middle = (low + high) / 2
                low, high = (middle, high) if marks_too_much(middle) else (low, middle)
        self.threshold.fill_(high)


def _keep_given_threshold(detector: ThresholdDetector, _: object) -> None:
    if detector.given_threshold is not None:
        detector.threshold.fill_(detector.given_threshold)


def predict_score(network: ThresholdDetector, bscans: torch.Tensor) -> torch.Tensor:
    """Two channels: the score, and the row of Bruch's membrane counted from each pixel."""
    score, bottom = network.score(bscans)
    return torch.cat([score, bottom[:, None, :, None] - torch.arange(score.shape[-1], device=score.device)], 1)


def scored(network: ThresholdDetector, inferer: BScanInferer, bscans: torch.Tensor) -> Scored:
    """What `network.score` gives for (B-scans, 1, lateral, axial) of any size. The inferer keeps `predict_score`."""
    score, to_bottom = inferer(bscans.permute(1, 2, 3, 0)[None], network)[0].permute(0, 3, 1, 2)
    # The band's first row lies furthest above the membrane, and flattening needs only the columns' differences.
    return score[:, None], to_bottom.amax(-1)


class ThresholdTrainer(Trainer):
    """Finds the lowest threshold at which the finished maps mark at most a given share of healthy pixels.

    Args:
        inferer: one that keeps `predict_score`.
        healthy_share: `None` keeps the network's own threshold.
        bscans: about how many B-scans are looked at, evenly spread over the volumes.
    """

    def __init__(
        self,
        *,
        device: torch.device | str,
        max_epochs: int,
        train_data_loader: Iterable,
        network: ThresholdDetector,
        inferer: BScanInferer,
        healthy_share: float | None,
        bscans: int,
        bundle: BundleWriter,
    ) -> None:
        super().__init__(device=device, max_epochs=max_epochs, data_loader=train_data_loader, decollate=False)
        network.check_share(healthy_share)
        self.network, self.inferer, self.healthy_share, self.bundle = network, inferer, healthy_share, bundle
        self.per_volume = max(1, bscans // max(1, self.state.epoch_length))
        self.scores: list[Scored] = []
        self.add_event_handler(Events.STARTED, lambda: bundle.is_finished())
        self.add_event_handler(Events.COMPLETED, self._finish)

    def _iteration(self, engine: Any, batchdata: dict[str, torch.Tensor]) -> dict:
        if self.healthy_share is not None:
            bscans = spread(bscans_of(batchdata["image"][0]), self.per_volume).to(self.state.device)
            self.scores.append(scored(self.network, self.inferer, bscans))
        return {}

    def _finish(self) -> None:
        self.network.fit(healthy=self.scores, healthy_share=self.healthy_share)
        logger.info("Anomaly threshold %.4f", self.network.threshold)
        self.bundle.write(self.network.state_dict(), threshold=float(self.network.threshold))
