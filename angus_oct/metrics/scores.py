"""What is counted in each scan. Every lesion metric derives from these counts."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.errors import InputError
from angus_oct.io.files import write_whole
from angus_oct.metrics.lesions import lesion_dice

FORMAT_VERSION = 1
IDENTITY = ["scan", "patient", "group", "class", "bscan"]


@dataclass(frozen=True)
class Scores:
    """A model's counts on some scans. Both tables begin with the columns of `IDENTITY`.

    Attributes:
        bscans: per class and B-scan, the pixels of the `reference`, the `predicted` ones and their `overlap`;
            `residual`, the pixels of the anomaly map outside the reference; and `pixel_nl`, the volume of one pixel.
            The last two are NaN where they are unknown.
        lesions: per lesion, its `side` ("predicted" or "reference") and its `dice`.
    """

    bscans: pd.DataFrame
    lesions: pd.DataFrame

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        """The scores of different scans or classes, such as the folds of a cross-validation, as one."""
        parts = list(parts)
        lesions = [part.lesions for part in parts if len(part.lesions)] or [parts[0].lesions]
        return cls(pd.concat([part.bscans for part in parts], ignore_index=True), pd.concat(lesions, ignore_index=True))

    def where(self, column: str, values: Iterable[str]) -> Self:
        values = list(values)
        return type(self)(*(table[table[column].isin(values)] for table in (self.bscans, self.lesions)))

    def save(self, path: Path) -> None:
        tables = {name: table.astype(object).where(table.notna(), None) for name, table in vars(self).items()}
        columns = {name: table.to_dict("list") for name, table in tables.items()}
        write_whole(path, json.dumps({"format_version": FORMAT_VERSION, **columns}))

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = json.loads(path.read_text())
        if stored["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path} has format version {stored['format_version']}, not {FORMAT_VERSION}")
        bscans = pd.DataFrame(stored["bscans"]).astype({"residual": float, "pixel_nl": float})
        return cls(bscans, pd.DataFrame(stored["lesions"]))


def score_scan(
    prediction: np.ndarray,
    reference: np.ndarray,
    *,
    classes: Mapping[str, tuple[Sequence[int], int]],
    scan: str,
    patient: str,
    group: str | None = None,
    anomaly: np.ndarray | None = None,
    pixel_nl: np.ndarray | None = None,
) -> Scores:
    """Count one scan's graded pixels.

    Args:
        prediction, reference: label maps of shape (lateral, axial, B-scan).
        classes: for each name, its labels in the prediction and its label in the reference.
        anomaly: the 0/1 anomaly map, of the same shape.
        pixel_nl: the volume of a pixel in each B-scan.
    """
    if prediction.shape != reference.shape:
        raise InputError(f"{scan}: the prediction has the shape {prediction.shape}, its labels {reference.shape}")
    bscans, lesions = [], []
    for index in range(reference.shape[-1]):
        predicted, labelled = (np.ascontiguousarray(labels[..., index]) for labels in (prediction, reference))
        if (ungraded := labelled == NOT_GRADED).all():
            continue
        predicted = np.where(ungraded, 0, predicted)
        for name, (predicted_labels, label) in classes.items():
            found, true = np.logical_or.reduce([predicted == value for value in predicted_labels]), labelled == label
            identity = (scan, patient, group or "", name, index)
            counts = [np.count_nonzero(mask) for mask in (true, found, found & true)]
            residual = np.nan if anomaly is None else np.count_nonzero(anomaly[..., index] * ~(true | ungraded))
            bscans.append((*identity, *counts, residual, np.nan if pixel_nl is None else pixel_nl[index]))
            if any(counts):
                either = found | true
                columns, rows = np.flatnonzero(either.any(1)), np.flatnonzero(either.any(0))
                box = np.s_[columns[0] : columns[-1] + 1, rows[0] : rows[-1] + 1]
                for side, values in zip(("predicted", "reference"), lesion_dice(found[box], true[box]), strict=True):
                    lesions += [(*identity, side, dice) for dice in values]
    return Scores(
        pd.DataFrame(bscans, columns=[*IDENTITY, "reference", "predicted", "overlap", "residual", "pixel_nl"]),
        pd.DataFrame(lesions, columns=[*IDENTITY, "side", "dice"]),
    )
