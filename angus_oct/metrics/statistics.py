"""Estimates, bootstrap intervals over patients, and paired tests.

They work on *observations*: a table with the columns class, metric, patient, unit, numerator and denominator. A metric
is the sum of its numerators over the sum of its denominators. That covers pooled ratios and plain means alike, lets
folds and seeds be joined by concatenation, and turns the bootstrap into one matrix product.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

RESAMPLES = 2000
MEAN = "mean of classes"
PARTS = ["numerator", "denominator"]


@cache
def patient_weights(count: int) -> np.ndarray:
    """How often each patient counts: once in row 0, then as drawn with replacement. Shape (1 + RESAMPLES, count)."""
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count), draws])


def interval(draws: np.ndarray, *, patients: int) -> dict[str, float]:
    """The 95% percentile interval of the resampled rows. One patient gives none."""
    resampled = draws[1:][np.isfinite(draws[1:])]
    low, high = np.percentile(resampled, [2.5, 97.5]) if patients > 1 and len(resampled) else (np.nan, np.nan)
    return {"low": low, "high": high}


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def auroc(counts: pd.DataFrame) -> dict[str, float]:
    """The AUROC and its interval, from a table with the columns patient, score, positives and negatives."""
    table = counts.groupby(["patient", "score"])[["positives", "negatives"]].sum().unstack(fill_value=0)
    positives, negatives = (table[kind].sort_index(axis=1).to_numpy(float) for kind in ("positives", "negatives"))
    # The pairs that one patient's positives win against another's negatives are all that a resampling needs.
    wins = positives @ (negatives.cumsum(1) - negatives / 2).T
    weights = patient_weights(len(table))
    draws = ratio((weights @ wins * weights).sum(1), (weights @ positives.sum(1)) * (weights @ negatives.sum(1)))
    return {"value": draws[0], **interval(draws, patients=len(table))}


def wilcoxon_p(differences: np.ndarray) -> float:
    """The two-sided p of Wilcoxon's signed-rank test. Pairs that are equal carry no sign and are dropped."""
    from scipy.stats import wilcoxon

    signed = differences[differences != 0]
    if not len(signed):
        return 1.0 if len(differences) else np.nan
    return float(wilcoxon(signed).pvalue)


def estimate(observations: pd.DataFrame) -> pd.DataFrame:
    """Per class and metric: its value and interval, and the standard deviation and number of its units."""
    results = _resample(observations, set(observations["patient"]))
    rows = [{"class": name, "metric": metric, **result.describe()} for (name, metric), result in results.items()]
    return pd.DataFrame(rows, columns=["class", "metric", "value", "low", "high", "sd", "n"])


def compare(baseline: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    """Two models' observations of the same patients: both estimates, and the paired difference with its test."""
    patients = {*baseline["patient"], *model["patient"]}
    shared = pd.merge(*(table[["class", "metric"]].drop_duplicates() for table in (baseline, model)))
    before, after = (_resample(table.merge(shared), patients) for table in (baseline, model))
    rows: list[dict[str, Any]] = []
    for (name, metric), old in before.items():
        new = after[name, metric]
        row: dict[str, Any] = {"class": name, "metric": metric}
        for side, result in {"baseline": old.describe(), "model": new.describe()}.items():
            row |= {side: result["value"]} | {f"{side}_{key}": result[key] for key in ("low", "high", "sd")}
        gains, pairs = new.draws - old.draws, (new.units - old.units).dropna().to_numpy()
        row |= {"difference": gains[0], **interval(gains, patients=min(old.patients, new.patients))}
        rows.append(row | {"p": wilcoxon_p(pairs), "pairs": len(pairs)})
    return pd.DataFrame(rows)


class _Resampled(NamedTuple):
    draws: np.ndarray
    units: pd.Series
    patients: int

    def describe(self) -> dict[str, Any]:
        bounds = interval(self.draws, patients=self.patients)
        return {"value": self.draws[0], **bounds, "sd": self.units.std(), "n": len(self.units) or None}


def _resample(observations: pd.DataFrame, patients: set[str]) -> dict[tuple[str, str], _Resampled]:
    """For each class and metric: its value under every row of `patient_weights`, and the value of each unit."""
    results: dict[tuple[str, str], _Resampled] = {}
    for metric, of_metric in observations.groupby("metric", sort=False):
        classes = {}
        for name, rows in of_metric.groupby("class", sort=False):
            sums, units = (rows.groupby(key)[PARTS].sum() for key in ("patient", "unit"))
            draws = ratio(*(patient_weights(len(patients)) @ sums.reindex(sorted(patients), fill_value=0).to_numpy()).T)
            classes[name] = _Resampled(draws, pd.Series(ratio(*units.to_numpy().T), units.index).dropna(), len(sums))
        if len(classes) > 1:
            draws = np.mean([result.draws for result in classes.values()], axis=0)
            classes[MEAN] = _Resampled(draws, pd.Series(dtype=float), of_metric["patient"].nunique())
        results |= {(name, metric): result for name, result in classes.items()}
    return results
