"""An anomaly model's evaluation."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import torch

from angus_oct.datasets.masks import read_mask
from angus_oct.io import ScanSource
from angus_oct.metrics.anomaly import AnomalyCounts, count_anomalies, summarise_anomalies
from angus_oct.metrics.held_out import HeldOut
from angus_oct.metrics.scan_metric import Item, ScanMetric, pixels
from angus_oct.metrics.tables import by_group


class AnomalyMetrics(ScanMetric[AnomalyCounts]):
    """Scores any model that gives a map and a score against a dataset's lesions. See `count_anomalies`.

    Args:
        retina: gives a scan's retina mask.
    """

    headline = "pixel_auroc"

    def __init__(self, *, scans: HeldOut, retina: Callable[[ScanSource], torch.Tensor], output_dir: str) -> None:
        self.classes, self.retina = scans.classes, retina
        super().__init__(items=scans.items, output_dir=output_dir, warnings=scans.warnings)

    def count(self, item: Item, output: Mapping[str, Any]) -> AnomalyCounts:
        prediction = output["pred"]
        return count_anomalies(
            pixels(prediction, 0),
            pixels(prediction, 1),
            pixels(read_mask(item["label"], like=prediction, values=item["label_values"])),
            retina=pixels(self.retina(item["image"])),
            classes=self.classes,
            patient=item["patient"],
        )

    def summarise(self, scans: list[AnomalyCounts]) -> pd.DataFrame:
        groups = [item["group"] or "" for item in self.items]
        grouped = list(zip(scans, groups, strict=True))
        return by_group(groups, lambda chosen: summarise_anomalies([scan for scan, of in grouped if of in chosen]))
