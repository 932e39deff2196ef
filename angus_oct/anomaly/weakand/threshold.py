"""Fits WeakAnD's threshold on healthy scans."""

import logging
from collections.abc import Iterable
from typing import Any

import torch
from ignite.engine import Events
from monai.engines import Trainer

from angus_oct.anomaly.weakand.detector import WeakAnD
from angus_oct.errors import InputError
from angus_oct.inference.inferers import BScanInferer
from angus_oct.training.bundle_writer import BundleWriter

logger = logging.getLogger(__name__)


def predict_score(network: WeakAnD, bscans: torch.Tensor) -> torch.Tensor:
    """Two channels: the score, and the row of Bruch's membrane counted from each pixel."""
    score, bottom = network.score(bscans)
    return torch.cat([score, bottom[:, None, :, None] - torch.arange(score.shape[-1], device=score.device)], 1)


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
        network: WeakAnD,
        inferer: BScanInferer,
        healthy_share: float | None,
        bscans: int,
        bundle: BundleWriter,
    ) -> None:
        super().__init__(device=device, max_epochs=max_epochs, data_loader=train_data_loader, decollate=False)
        if healthy_share is not None and network.given_threshold is not None:
            raise InputError("give network_def a threshold, or a healthy_share to fit one to, not both")
        self.network, self.inferer, self.healthy_share, self.bundle = network, inferer, healthy_share, bundle
        self.per_volume = max(1, bscans // max(1, self.state.epoch_length))
        self.scores: list[tuple[torch.Tensor, torch.Tensor]] = []
        self.add_event_handler(Events.STARTED, lambda: bundle.is_finished())
        self.add_event_handler(Events.COMPLETED, self._finish)

    def _iteration(self, engine: Any, batchdata: dict[str, torch.Tensor]) -> dict:
        if self.healthy_share is not None:
            volume = batchdata["image"].as_subclass(torch.Tensor)
            step = -(-volume.shape[-1] // self.per_volume)
            volume = volume[..., step // 2 :: step].to(self.state.device)
            score, to_bottom = self.inferer(volume, self.network)[0].permute(0, 3, 1, 2)
            # The band's first row lies furthest above the membrane, and flattening needs only the columns' differences.
            self.scores.append((score[:, None], to_bottom.amax(-1)))
        return {}

    def _finish(self) -> None:
        if self.healthy_share is not None:
            self.network.fit(healthy=self.scores, healthy_share=self.healthy_share)
        logger.info("Anomaly threshold %.4f", self.network.threshold)
        self.bundle.write(self.network.state_dict(), threshold=float(self.network.threshold))
