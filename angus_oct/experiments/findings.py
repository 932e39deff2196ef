"""What each kind of experiment shows: its tables, its figure, and the rows for its page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from angus_oct.experiments import figures, results, verdicts
from angus_oct.experiments.anomaly_baselines import anomaly_table
from angus_oct.experiments.contrasts import Contrast
from angus_oct.experiments.study import Study
from angus_oct.experiments.verdicts import decimal
from angus_oct.metrics.anomaly import ANY_LESION
from angus_oct.metrics.statistics import MEAN
from angus_oct.metrics.tables import EVERYONE
from angus_oct.report.style import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OVERLAP = ("pooled_dice", "bscan_dice", "bscan_precision", "bscan_recall")
LESION_WISE = ("lesion_precision_area", "lesion_recall_area")
GUIDANCE = ("pooled_dice", "patient_dice", "bscan_dice", "pooled_precision", "pooled_recall", *LESION_WISE)
ANOMALY = ("pixel_auroc", "pooled_dice", "pooled_precision", "pooled_recall", "share_marked", "seconds_per_bscan")

_HEADLINES = {OVERLAP[0]: "the pooled Dice", LESION_WISE[0]: "the lesion-wise precision"}
SPREAD = "Range over repeats"
COMPARISON_NOTE = (
    "± is the standard deviation over the B-scans or patients that have the lesion. Brackets are 95% bootstrap "
    "intervals over patients, for the mean of the seeds; with few patients they are too narrow. p is Wilcoxon's paired "
    "test, uncorrected: over B-scans for a figure per B-scan, though one patient's are not independent, else over "
    "patients. * marks p < 0.05."
)


@dataclass(frozen=True, kw_only=True)
class Findings:
    """`tables` become CSV files of their names. `rows` are the page's table, as text, and `note` explains them.

    `outcome` ends the page's opening sentence, which begins with what was done.
    """

    tables: dict[str, pd.DataFrame]
    figure: "Figure"
    rows: list[dict[str, str]]
    note: str
    outcome: str


def comparison(
    study: Study,
    contrasts: Sequence[Contrast],
    *,
    plot: Callable[[pd.DataFrame], "Figure"],
    metrics: Sequence[str] = OVERLAP,
    sides: Sequence[str] = figures.SIDES,
) -> Findings:
    table = results.comparison_table(study, contrasts)
    labels = [*contrasts[0].labels, *(["group"] if table["group"].nunique() > 1 else []), "class"]
    rows = [
        _comparison_row(row, labels, sides)
        for _, part in table.groupby(labels, sort=False)
        for metric in metrics
        for row in part[part["metric"] == metric].to_dict("records")
    ]
    if table["least_gain"].equals(table["greatest_gain"]):
        rows = [{column: cell for column, cell in row.items() if column != SPREAD} for row in rows]
    main = table[(table["metric"] == metrics[0]) & (table["group"] == EVERYONE) & (table["class"] != MEAN)]
    outcome = verdicts.of_differences(main, metric=_HEADLINES[metrics[0]], sides=sides)
    return Findings(tables={"results": table}, figure=plot(table), rows=rows, note=COMPARISON_NOTE, outcome=outcome)


def lesion_wise(study: Study, contrasts: Sequence[Contrast]) -> Findings:
    curves = results.curve_table(study, contrasts)
    findings = comparison(study, contrasts, plot=lambda _: figures.curves(curves), metrics=LESION_WISE)
    findings.tables["curves"] = curves
    return findings


def guidance(study: Study, contrasts: Sequence[Contrast]) -> Findings:
    return comparison(study, contrasts, plot=partial(figures.differences, metrics=GUIDANCE), metrics=GUIDANCE)


def residual_area(study: Study, contrasts: Sequence[Contrast]) -> Findings:
    bscans = results.residual_table(study, contrasts)
    table = results.correlation_table(bscans)
    rows = [
        {"Backbone": row["backbone"], "Class": row["class"], "Spearman's ρ": decimal(row["spearman"], "+.2f")}
        | {"p": _p(row["p"]), "B-scans": str(row["bscans"])}
        for row in table.to_dict("records")
    ]
    note = "Over the test B-scans that have the lesion. p treats them as independent, which one patient's are not."
    tables, outcome = {"results": table, "bscans": bscans}, verdicts.of_correlations(table)
    return Findings(tables=tables, figure=figures.scatter(bscans), rows=rows, note=note, outcome=outcome)


def anomaly_models(study: Study, _: Sequence[Contrast]) -> Findings:
    table = anomaly_table(study)
    overall = table[(table["group"] == EVERYONE) & (table["class"] == ANY_LESION)]
    rows = []
    for name, model in overall.groupby("model", sort=False):
        cells = {row["metric"]: decimal(row["value"]) + _interval(row) for row in model.to_dict("records")}
        rows.append({"Model": name} | {figures.TITLES[metric]: cells.get(metric, UNKNOWN) for metric in ANOMALY})
    note = (
        "AUROC, Dice, precision and recall are inside the retina, against all labelled lesions together. An anomaly "
        "that nobody labelled counts as false. Brackets are 95% bootstrap intervals over patients. Seconds are the "
        "median over the scans, without reading them. "
    ) + " ".join(table["warnings"].unique())
    plot, outcome = (
        figures.ranking(table, metrics=ANOMALY),
        verdicts.of_ranking(overall[overall["metric"] == ANOMALY[0]]),
    )
    return Findings(tables={"results": table}, figure=plot, rows=rows, note=note, outcome=outcome)


def _comparison_row(row: dict[str, Any], labels: Sequence[str], sides: Sequence[str]) -> dict[str, str]:
    cells = {label.replace("_", " ").capitalize(): row[label] or "all" for label in labels} | {
        "Metric": figures.TITLES[row["metric"]]
    }
    for side, title in zip(("baseline", "model"), sides, strict=True):
        has_spread = row["metric"].startswith(("bscan", "patient")) and pd.notna(row[f"{side}_sd"])
        cells[title] = decimal(row[side]) + (f" ± {row[f'{side}_sd']:.2f}" if has_spread else "")
    return cells | {
        "Difference": decimal(row["difference"], "+.3f") + _interval(row, "+.3f"),
        SPREAD: f"{decimal(row['least_gain'], '+.2f')} to {decimal(row['greatest_gain'], '+.2f')}",
        "p": _p(row["p"]),
    }


def _interval(row: dict[str, Any], layout: str = ".3f") -> str:
    return "" if pd.isna(row["low"]) else f" [{decimal(row['low'], layout)}, {decimal(row['high'], layout)}]"


def _p(value: float) -> str:
    return ("<0.001" if value < 0.001 else decimal(value)) + "*" * bool(value < 0.05)
