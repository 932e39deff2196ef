"""The definition of every lesion metric, as observations for `statistics`."""

from collections.abc import Iterator

import pandas as pd

from angus_oct.metrics.scores import Scores

COUNTS = ["reference", "predicted", "overlap"]


def observe(scores: Scores) -> pd.DataFrame:
    """The numerators and denominators of all metrics. A class that the reference lacks gets no Dice at all."""
    tables = [
        rows[["class", "patient", "unit"]].assign(metric=metric, numerator=numerator, denominator=denominator)
        for metric, rows, numerator, denominator in _definitions(scores)
    ]
    table = pd.concat([table for table in tables if len(table)], ignore_index=True)
    return table[table["numerator"] + table["denominator"] > 0]


def totals(scores: Scores, level: str) -> pd.DataFrame:
    """Counts, volumes, Dice, precision and recall of each "bscan", "scan" or "patient".

    Where the reference is empty, the last three are undefined. So is the precision of an empty prediction.
    """
    keys = {"patient": ["patient"], "scan": ["patient", "scan"], "bscan": ["patient", "scan", "bscan"]}[level]
    bscans = scores.bscans
    bscans = bscans.assign(**{f"{side}_nl": bscans[side] * bscans["pixel_nl"] for side in ("reference", "predicted")})
    summed = [*COUNTS, "residual", "reference_nl", "predicted_nl"]
    rows = bscans.groupby(["class", *keys], sort=False)[summed].sum(min_count=1).reset_index()
    for name, (numerator, denominator) in _overlap_ratios(rows).items():
        rows[name] = (numerator / denominator).where(rows["reference"] > 0)
    return rows.drop(columns=["reference_nl", "predicted_nl"]) if level == "patient" else rows


def _overlap_ratios(rows: pd.DataFrame) -> dict[str, tuple[pd.Series, pd.Series]]:
    reference, predicted, overlap = (rows[column] for column in COUNTS)
    return {
        "dice": (2 * overlap, reference + predicted),
        "precision": (overlap, predicted),
        "recall": (overlap, reference),
    }


def _definitions(scores: Scores) -> Iterator[tuple[str, pd.DataFrame, pd.Series, pd.Series | int]]:
    patients, scans, bscans = (totals(scores, level) for level in ("patient", "scan", "bscan"))
    patients["unit"], scans["unit"] = patients["patient"], scans["scan"]
    bscans["unit"] = bscans["scan"] + "/" + bscans["bscan"].astype(str)
    present = patients["class"][patients["reference"] > 0]

    pooled = patients[patients["class"].isin(present)]
    for name, parts in _overlap_ratios(pooled).items():
        yield f"pooled_{name}", pooled, *parts
    for level, rows in {"patient": patients, "scan": scans, "bscan": bscans}.items():
        for name in ("dice", "precision", "recall"):
            yield f"{level}_{name}", rows, rows[name], 1

    lesions = scores.lesions[scores.lesions["class"].isin(present)]
    for name, side in {"precision": "predicted", "recall": "reference"}.items():
        rows = lesions[lesions["side"] == side].assign(unit=lambda table: table["patient"])
        yield f"lesion_{name}_area", rows, rows["dice"], 1

    diseased, clean = scans[scans["reference"] > 0], bscans[bscans["reference"] == 0]
    yield "volume_difference_nl", diseased, (diseased["predicted_nl"] - diseased["reference_nl"]).abs(), 1
    yield "area_ratio", pooled, pooled["predicted"], pooled["reference"]
    yield "false_bscan_share", clean, (clean["predicted"] > 0).astype(int), 1
    yield "false_pixels_per_bscan", clean, clean["predicted"], 1
