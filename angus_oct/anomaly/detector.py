"""The interface of the anomaly models."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import nn


class AnomalyDetector(nn.Module, ABC):
    """Learns from healthy scans alone, and maps B-scans to two channels: the 0/1 anomaly map and the score.

    A bundle that has one as its `network_def` serves `angus anomaly`, the evaluation and the segmenter's training.
    """

    def forward(self, bscans: torch.Tensor) -> torch.Tensor:
        return torch.cat(self.detect(bscans), 1)

    @abstractmethod
    def detect(self, bscans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The map and the score of (batch, 1, lateral, axial), each of that shape. A higher score is more abnormal."""

    @abstractmethod
    def fit(self, *args: Any, **kwargs: Any) -> None:
        """Set what gradients do not train, so that the maps mark `healthy_share` of the data in `healthy`."""
