"""The segmenter's evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from angus_oct.datasets.masks import read_mask
from angus_oct.errors import InputError
from angus_oct.io import ScanInfo
from angus_oct.metrics.held_out import HeldOut
from angus_oct.metrics.scan_metric import Item, ScanMetric, pixels
from angus_oct.metrics.scores import Scores, score_scan
from angus_oct.metrics.tables import summarise, write_details
from angus_oct.quantify.extent import NL_PER_MM3
from angus_oct.quantify.field import Field
from angus_oct.results.maps import LoadMapd

FLUID = ("irf", "srf")


class LesionMetrics(ScanMetric[Scores]):
    """Every lesion metric, on the scans' own grids.

    Args:
        labels: the model's label of each class.
    """

    headline = "pooled_dice"

    def __init__(self, *, scans: HeldOut, labels: Mapping[str, int], output_dir: str) -> None:
        self.classes = match_classes(labels, scans.classes)
        if not self.classes:
            raise InputError(
                f"the model finds {', '.join(labels)} and the dataset labels {', '.join(scans.classes)}; "
                "name the dataset's classes with --classes"
            )
        unmatched = [f"The model has no class {name}." for name in scans.classes if name not in self.classes]
        super().__init__(items=scans.items, output_dir=output_dir, warnings=scans.warnings + unmatched)

    def count(self, item: Item, output: Mapping[str, Any]) -> Scores:
        prediction = output["pred"]
        maps = LoadMapd("anomaly", highest=1, allow_missing_keys=True)({**item, "image": prediction})
        return score_scan(
            pixels(prediction),
            pixels(read_mask(item["label"], like=prediction, values=item["label_values"])),
            classes=self.classes,
            scan=item["name"],
            patient=item["patient"],
            group=item["group"],
            anomaly=pixels(maps["anomaly"]) if "anomaly" in maps else None,
            pixel_nl=_pixel_volumes(prediction),
        )

    def summarise(self, scans: list[Scores]) -> pd.DataFrame:
        return summarise(Scores.join(scans))

    def write_details(self, scans: list[Scores]) -> None:
        write_details(self.output_dir, Scores.join(scans))


def match_classes(labels: Mapping[str, int], names: Sequence[str]) -> dict[str, tuple[list[int], int]]:
    """For each of a dataset's classes that a model finds: the model's labels for it, and the dataset's."""
    matched = {}
    for label, name in enumerate(names, 1):
        parts = FLUID if name == "fluid" and name not in labels else (name,)
        if all(part in labels for part in parts):
            matched[name] = [labels[part] for part in parts], label
    return matched


def _pixel_volumes(volume: torch.Tensor) -> np.ndarray | None:
    info = ScanInfo.of(volume)
    field, axial_mm = Field.of(info, columns=volume.shape[1], bscans=volume.shape[3]), info.spacing_mm[1]
    return np.diff(field.edges_mm) * field.lateral_mm * axial_mm * NL_PER_MM3 if field and axial_mm else None
