"""The tables that an evaluation writes."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from angus_oct.io.files import write_whole
from angus_oct.io.tables import write_csv
from angus_oct.metrics.lesions import THRESHOLDS, detection_curve
from angus_oct.metrics.observations import observe, totals
from angus_oct.metrics.scores import FORMAT_VERSION, Scores
from angus_oct.metrics.statistics import auroc, estimate

EVERYONE = ""
METRICS, SCORES = "metrics.json", "scores.json"


def by_group(groups: Iterable[str], table_of: Callable[[set[str]], pd.DataFrame]) -> pd.DataFrame:
    """A table for all groups together, whose `group` is empty, and below it one for each, if there are several."""
    groups = set(groups)
    subsets = {EVERYONE: groups} | {group: {group} for group in sorted(groups) if group and len(groups) > 1}
    return stack({name: table_of(subset) for name, subset in subsets.items()}, "group")


def stack(tables: Mapping[Any, pd.DataFrame], column: str) -> pd.DataFrame:
    """The tables below each other, with their keys in a new first column."""
    return pd.concat(tables, names=[column]).reset_index(column).reset_index(drop=True)


def summarise(scores: Scores) -> pd.DataFrame:
    """Every lesion metric, by group and class."""

    def summary_of(groups: set[str]) -> pd.DataFrame:
        chosen = scores.where("group", groups)
        return pd.concat([estimate(observe(chosen)), detection_auc(chosen)], ignore_index=True)

    return by_group(scores.bscans["group"], summary_of)


def detection_auc(scores: Scores) -> pd.DataFrame:
    """How well the predicted amount tells scans with a lesion from scans without: in nL if known, else in pixels."""
    rows = []
    for name, scans in totals(scores, "scan").groupby("class", sort=False):
        amount = scans["predicted_nl" if scans["predicted_nl"].notna().all() else "predicted"]
        counts = scans.assign(score=amount, positives=scans["reference"] > 0, negatives=scans["reference"] == 0)
        rows.append({"class": name, "metric": "detection_auc", **auroc(counts), "n": len(scans)})
    return pd.DataFrame(rows)


def detection_curves(scores: Scores) -> pd.DataFrame:
    """Lesion-wise precision and recall at each Dice threshold."""
    curves = {}
    for name in scores.bscans["class"].unique():
        lesions = scores.where("class", [name]).lesions
        precision, recall = (
            detection_curve(lesions["dice"][lesions["side"] == side]) for side in ("predicted", "reference")
        )
        curves[name] = pd.DataFrame({"threshold": THRESHOLDS.round(2), "precision": precision, "recall": recall})
    return stack(curves, "class")


def write_details(folder: Path, scores: Scores) -> None:
    """Write the tables by patient, scan, B-scan and lesion, and the counts for `Scores.load`."""
    for level in ("patient", "scan", "bscan"):
        write_table(folder / f"{level}s.csv", totals(scores, level))
    write_table(folder / "lesions.csv", scores.lesions)
    write_table(folder / "lesion_curves.csv", detection_curves(scores))
    scores.save(folder / SCORES)


def write_summary(folder: Path, summary: pd.DataFrame, *, warnings: Sequence[str] = ()) -> None:
    """Write metrics.csv, and the same as metrics.json."""
    groups: dict[str, dict] = {}
    for row in _records(summary):
        groups.setdefault(row.pop("group"), {}).setdefault(row.pop("class"), {})[row.pop("metric")] = row
    content = {
        "format_version": FORMAT_VERSION,
        "warnings": warnings,
        "classes": groups.pop(EVERYONE),
        "groups": groups,
    }
    write_table(folder / "metrics.csv", summary)
    write_whole(folder / METRICS, json.dumps(content, indent=1))


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_csv(path, _records(table))


def _records(table: pd.DataFrame) -> list[dict]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
