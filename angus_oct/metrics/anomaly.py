"""Anomaly maps against lesion labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.metrics.statistics import auroc, estimate

ANY_LESION = "any lesion"
# Scores are counted in bins as fine as half precision, but over single precision's range.
_DROPPED_BITS = 13


@dataclass(frozen=True)
class AnomalyCounts:
    """One scan's observations for `statistics`, and its pixels in and outside lesions by score."""

    observations: pd.DataFrame
    histogram: pd.DataFrame


def count_anomalies(
    marked: np.ndarray,
    score: np.ndarray,
    reference: np.ndarray,
    *,
    retina: np.ndarray,
    classes: Sequence[str],
    patient: str,
) -> AnomalyCounts:
    """Count one scan. All arrays are (lateral, axial, B-scan), and the reference holds `classes` as 1..M.

    Coverage and the share marked are of all graded pixels. Dice, precision, recall and AUROC are of those inside the
    retina, where the task is hard, to which labelled lesions always belong.
    """
    covered, labelled = np.zeros((2, len(classes) + 1), dtype=np.int64)
    bins = np.zeros((2 ** (32 - _DROPPED_BITS), 2), dtype=np.int64)
    found = 0
    for index in range(reference.shape[-1]):
        graded = reference[..., index] != NOT_GRADED
        labels, marks = reference[..., index][graded].astype(np.uint8), marked[..., index][graded] > 0
        covered += np.bincount(labels[marks], minlength=len(covered))
        labelled += np.bincount(labels, minlength=len(labelled))
        inside = (retina[..., index][graded] > 0) | (labels > 0)
        found += int(np.count_nonzero(marks & inside))
        scores = score[..., index][graded][inside].astype(np.float32)
        np.add.at(bins.reshape(-1), (scores.view(np.uint32) >> _DROPPED_BITS) * 2 + (labels[inside] > 0), 1)

    overlap, true = covered[1:].sum(), labelled[1:].sum()
    rows = [
        (ANY_LESION, "coverage", overlap, true),
        (ANY_LESION, "share_marked", covered.sum(), labelled.sum()),
        (ANY_LESION, "pooled_dice", 2 * overlap, found + true),
        (ANY_LESION, "pooled_precision", overlap, found),
        (ANY_LESION, "pooled_recall", overlap, true),
        *((name, "class_coverage", covered[label], labelled[label]) for label, name in enumerate(classes, 1)),
    ]
    observations = pd.DataFrame(rows, columns=["class", "metric", "numerator", "denominator"])
    used = np.flatnonzero(bins.any(1))
    edges = (used.astype(np.uint32) << _DROPPED_BITS).view(np.float32)
    return AnomalyCounts(
        observations[observations["denominator"] > 0].assign(patient=patient, unit=patient),
        pd.DataFrame({"patient": patient, "score": edges, "negatives": bins[used, 0], "positives": bins[used, 1]}),
    )


def summarise_anomalies(scans: Sequence[AnomalyCounts]) -> pd.DataFrame:
    """The metrics of all scans together. Healthy scans alone give only the share marked."""
    observations = pd.concat(scan.observations for scan in scans)
    if "coverage" not in set(observations["metric"]):
        return estimate(observations[observations["metric"] == "share_marked"])
    ranking = {"class": ANY_LESION, "metric": "pixel_auroc", **auroc(pd.concat(scan.histogram for scan in scans))}
    return pd.concat([estimate(observations), pd.DataFrame([ranking])], ignore_index=True)
