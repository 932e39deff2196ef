"""What the metrics of all `evaluate.json` configs share."""

import logging
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
import torch
from ignite.metrics import Metric

from angus_oct.metrics.statistics import MEAN
from angus_oct.metrics.tables import EVERYONE, write_summary
from angus_oct.runtime.devices import merged, rank, shard

Counts = TypeVar("Counts")
Item = Mapping[Any, Any]

logger = logging.getLogger(__name__)


class ScanMetric(Metric, Generic[Counts]):
    """An ignite metric that counts scan by scan, and at the end writes metrics.json and its tables to `output_dir`.

    Its value is the `headline` metric, averaged over the classes. Under `torchrun` each process counts a share.

    Attributes:
        data: the items that the evaluator must load in this process, in this order, one per batch.
    """

    headline: str

    def __init__(self, *, items: Sequence[Item], output_dir: str, warnings: Sequence[str] = ()) -> None:
        self.items, self.output_dir, self.warnings = items, Path(output_dir), list(warnings)
        # MONAI skips an empty loader, and the other processes would wait for this one for ever.
        self.share = shard(list(range(len(items)))) or [0]
        self.data = [{"image": items[index]["image"]} for index in self.share]
        super().__init__()

    @abstractmethod
    def count(self, item: Item, output: Mapping[str, Any]) -> Counts:
        """Count the evaluator's output for one item."""

    @abstractmethod
    def summarise(self, scans: list[Counts]) -> pd.DataFrame:
        """The table of metrics, from the counts of all items."""

    def write_details(self, scans: list[Counts]) -> None:
        """Write any further tables."""

    def reset(self) -> None:
        self.counts: dict[int, Counts] = {}

    def iteration_completed(self, engine: Any) -> None:
        for output in engine.state.output:
            self.update(output)

    def update(self, output: Mapping[str, Any]) -> None:
        index = self.share[len(self.counts)]
        self.counts[index] = self.count(self.items[index], output)

    def compute(self) -> float:
        counts = merged(self.counts)
        scans = [counts[index] for index in range(len(self.items))]
        summary = self.summarise(scans)
        if rank() == 0:
            self.write_details(scans)
            write_summary(self.output_dir, summary, warnings=self.warnings)
            for warning in self.warnings:
                logger.warning(warning)
        rows = (summary["group"] == EVERYONE) & (summary["metric"] == self.headline) & (summary["class"] != MEAN)
        return float(summary["value"][rows].mean())


def pixels(volume: torch.Tensor, channel: int = 0) -> np.ndarray:
    """One channel as a (lateral, axial, B-scan) array, without a copy if it is on the CPU."""
    return volume.as_subclass(torch.Tensor)[channel].cpu().numpy()
