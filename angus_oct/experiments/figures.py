"""The experiments' figures. As in the paper, the baseline is orange and the guided model blue."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from angus_oct.metrics.anomaly import ANY_LESION
from angus_oct.metrics.statistics import MEAN
from angus_oct.metrics.tables import EVERYONE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = {"baseline": "#e8833a", "model": "#2b76b9"}
SIDES: Sequence[str] = ("Baseline", "ANGUS")
TITLES = {
    "pooled_dice": "Dice, pooled",
    "bscan_dice": "Dice per B-scan",
    "bscan_precision": "Precision per B-scan",
    "bscan_recall": "Recall per B-scan",
    "patient_dice": "Dice per patient",
    "pooled_precision": "Precision, pooled",
    "pooled_recall": "Recall, pooled",
    "lesion_precision_area": "Lesion-wise precision",
    "lesion_recall_area": "Lesion-wise recall",
    "pixel_auroc": "Pixel AUROC",
    "coverage": "Share of lesions covered",
    "share_marked": "Share of all pixels marked",
    "seconds_per_bscan": "Seconds per B-scan",
}


def bars(table: pd.DataFrame, *, across: str, sides: Sequence[str] = SIDES) -> "Figure":
    """Pooled Dice with its interval, a pair of bars for each value of `across` and a panel for each class."""
    figure, panels = _panels(_rows(table, "pooled_dice"), "class")
    for axes, rows in panels:
        places = np.arange(len(rows))
        for shift, (side, colour), label in zip((-0.19, 0.19), COLOURS.items(), sides, strict=True):
            axes.bar(places + shift, rows[side], 0.36, color=colour, label=label)
            axes.vlines(places + shift, rows[f"{side}_low"], rows[f"{side}_high"], color="#17212b", linewidth=1)
        names = [name.replace(" → ", "\n→ ") for name in rows[across]]
        axes.set_xticks(places, names, fontsize=8, parse_math=False)
        axes.set(
            xlabel=across.replace("_", " "), ylabel=TITLES["pooled_dice"], xlim=(-0.8, len(rows) - 0.2), ylim=(0, 1)
        )
    return _with_legend(figure)


def lines(table: pd.DataFrame, *, across: str, panel: str) -> "Figure":
    """Pooled Dice along `across`, at equal steps. Unless each class has a panel, their mean is shown."""
    rows = _rows(table, "pooled_dice")
    if panel != "class" and MEAN in set(rows["class"]):
        rows = rows[rows["class"] == MEAN]
    figure, panels = _panels(rows, panel)
    for axes, line in panels:
        for (side, colour), label in zip(COLOURS.items(), SIDES, strict=True):
            axes.plot(line[across], line[side], "o-", color=colour, label=label)
            axes.fill_between(line[across], line[f"{side}_low"], line[f"{side}_high"], color=colour, alpha=0.13, lw=0)
        axes.set(xlabel=across, ylabel=TITLES["pooled_dice"], ylim=(0, 1))
    return _with_legend(figure)


def differences(table: pd.DataFrame, *, metrics: Sequence[str]) -> "Figure":
    """The gain in each metric, with its interval over patients and its range over seeds."""
    figure, panels = _panels(_rows(table, *metrics), "class", width=5.5)
    for axes, rows in panels:
        places = np.arange(len(rows))
        axes.axvline(0, color="#17212b", linewidth=1)
        axes.hlines(places, rows["low"], rows["high"], color=COLOURS["model"], label="95% interval over patients")
        axes.hlines(places + 0.2, rows["least_gain"], rows["greatest_gain"], color="#9aa5b1", label="Range over seeds")
        axes.plot(rows["difference"], places, "o", color=COLOURS["model"])
        axes.set_yticks(places, [TITLES[metric] for metric in rows["metric"]])
        axes.set(xlabel="ANGUS minus baseline", ylim=(len(rows) - 0.4, -0.6))
    return _with_legend(figure)


def curves(table: pd.DataFrame) -> "Figure":
    figure, panels = _panels(table, "class")
    for axes, rows in panels:
        for (side, colour), label in zip(COLOURS.items(), SIDES, strict=True):
            curve = rows[rows["side"] == side]
            for name, style in {"precision": "--", "recall": "-"}.items():
                axes.plot(curve["threshold"], curve[name], style, color=colour, label=f"{label} {name}")
        axes.set(xlabel="Dice that a lesion must exceed", ylabel="Share of lesions", xlim=(0, 1), ylim=(0, 1))
    return _with_legend(figure)


def scatter(table: pd.DataFrame) -> "Figure":
    figure, panels = _panels(table, "class")
    for axes, rows in panels:
        for backbone, bscans in rows.groupby("backbone", sort=False):
            axes.scatter(bscans["residual"], bscans["dice"], 12, alpha=0.6, linewidths=0, label=backbone)
        axes.set(xlabel="Residual anomalous area, pixels", ylabel="Dice of the B-scan", ylim=(-0.02, 1.02))
    return _with_legend(figure)


def ranking(table: pd.DataFrame, *, metrics: Sequence[str]) -> "Figure":
    """A panel for each metric, with a bar for each anomaly model."""
    rows = _rows(table[table["class"] == ANY_LESION], *metrics)
    figure, panels = _panels(rows.assign(title=rows["metric"].map(TITLES)), "title", height=2.6)
    for axes, models in panels:
        places = np.arange(len(models))
        axes.barh(places, models["value"], 0.6, color=COLOURS["model"])
        axes.hlines(places, models["low"], models["high"], color="#17212b", linewidth=1)
        axes.set_yticks(places, models["model"], parse_math=False)
        axes.invert_yaxis()
    return figure


def _rows(table: pd.DataFrame, *metrics: str) -> pd.DataFrame:
    everyone = table[table["group"] == EVERYONE]
    return pd.concat(everyone[everyone["metric"] == metric] for metric in metrics)


def _panels(
    table: pd.DataFrame, column: str, *, width: float = 4.4, height: float = 3.6
) -> tuple["Figure", Iterator[tuple["Axes", pd.DataFrame]]]:
    from matplotlib.figure import Figure

    groups = list(table.groupby(column, sort=False))
    columns = 2 if len(groups) == 4 else min(max(len(groups), 1), 3)
    rows = -(-max(len(groups), 1) // columns)
    figure = Figure(figsize=(max(width * columns, 6.5), height * rows), layout="constrained")
    for number, (title, _) in enumerate(groups, 1):
        axes = figure.add_subplot(rows, columns, number, axisbelow=True)
        axes.set_title(str(title), fontsize=11, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6eaee")
    return figure, zip(figure.axes, (part for _, part in groups), strict=True)


def _with_legend(figure: "Figure") -> "Figure":
    if figure.axes:
        columns = int(figure.get_figwidth() // 2)  # two inches hold the longest entry
        entries = figure.axes[0].get_legend_handles_labels()
        figure.legend(*entries, loc="outside lower center", ncols=columns, frameon=False)
    return figure
