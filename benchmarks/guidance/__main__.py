"""python -m benchmarks.guidance DATA_DIR OUT [--parts ...]

Prints each part as Markdown and writes all its metrics to `OUT/<part>.csv`. A rerun continues, and parts share their
trainings. docs/experiments.md has the method and the results.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from angus_oct.experiments.verdicts import decimal
from angus_oct.metrics.observations import observe
from angus_oct.metrics.scores import Scores
from angus_oct.metrics.statistics import compare
from benchmarks.guidance.scans import TARGETS, Scans
from benchmarks.guidance.training import Arm

STEPS = {"ped": 6400, "irf": 4800, "shrm": 2400}
FEWER_STEPS = {"ped": 3200, "irf": 3200, "shrm": 1600}
QUARTER_STEPS = CAUSE_STEPS = 1200
SHOWN = {"pooled_dice": "Dice", "lesion_precision_area": "Lesion precision", "lesion_recall_area": "Lesion recall"}


@dataclass(frozen=True, kw_only=True)
class Row:
    """A paired comparison. Those that guide a choice are scored on the validation patients, with one seed."""

    title: str
    first: Arm
    second: Arm
    role: str = "test"


def length(scale: float) -> Iterator[Row]:
    """What the baseline still gains over a shorter training."""
    for target, steps in STEPS.items():
        arm = Arm(target=target, guide="baseline", steps=_scaled(steps, scale))
        shorter = replace(arm, steps=_scaled(FEWER_STEPS[target], scale))
        yield Row(title=f"{shorter.steps} → {arm.steps} steps", first=shorter, second=arm, role="validate")


def guidance(scale: float) -> Iterator[Row]:
    for target, steps in STEPS.items():
        arm = Arm(target=target, guide="baseline", steps=_scaled(steps, scale))
        yield Row(title="ANGUS", first=arm, second=replace(arm, guide="anomaly"))


def control(scale: float) -> Iterator[Row]:
    for row in guidance(scale):
        yield Row(title="Dilated masks", first=row.first, second=replace(row.first, guide="dilation"))


def quarter(scale: float) -> Iterator[Row]:
    for target in TARGETS:
        arm = Arm(target=target, guide="baseline", steps=_scaled(QUARTER_STEPS, scale), share=0.25)
        yield Row(title="ANGUS", first=arm, second=replace(arm, guide="anomaly"))
        yield Row(title="Dilated masks", first=arm, second=replace(arm, guide="dilation"))


def causes(scale: float) -> Iterator[Row]:
    """What might keep a gain on PED from showing."""
    arm = Arm(target="ped", guide="baseline", steps=_scaled(CAUSE_STEPS, scale))
    plain, simulated = replace(arm, settings=(("dice_weight", 0),)), replace(arm, simulated=True)
    pairs = {
        "Defaults": (arm, replace(arm, guide="anomaly")),
        "Plain cross-entropy": (plain, replace(plain, guide="anomaly")),
        "Anomaly weight 0.2": (arm, replace(arm, guide="anomaly", settings=(("anomaly_weight", 0.2),))),
        "Simulated, ideal maps": (simulated, replace(simulated, guide="ideal")),
    }
    for title, (first, second) in pairs.items():
        yield Row(title=title, first=first, second=second, role="validate")


PARTS = {part.__name__: part for part in (guidance, control, quarter, length, causes)}


def _scaled(steps: int, scale: float) -> int:
    return max(1, round(steps * scale))


def compared(row: Row, scans: Scans, *, seeds: int, folds: int) -> pd.DataFrame:
    """As in `angus experiment`: folds are pooled, seeds are averaged, and intervals are over patients."""
    first, second = (
        [
            observe(
                Scores.join(arm.scores(scans, row.role, seed=seed, fold=fold, folds=folds) for fold in range(folds))
            )
            for seed in range(seeds if row.role == "test" else 1)
        ]
        for arm in (row.first, row.second)
    )
    single = pd.concat(compare(*pair) for pair in zip(first, second, strict=True)).groupby("metric")["difference"]
    spread = pd.DataFrame({"least_gain": single.min(), "greatest_gain": single.max()})
    return compare(pd.concat(first), pd.concat(second)).join(spread, on="metric").assign(comparison=row.title)


def markdown(table: pd.DataFrame) -> str:
    cells = [table["class"].iloc[0], table["comparison"].iloc[0]]
    for _, row in table.set_index("metric").reindex(SHOWN).iterrows():
        gain, low, high = (decimal(row[key], "+.3f") for key in ("difference", "low", "high"))
        cells.append(f"{decimal(row['baseline'])} → {decimal(row['model'])}: {gain} ({low} to {high})")
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR", help="holds kermany-lesions")
    parser.add_argument("output", type=Path, metavar="OUT")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="(default: all)")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS), help="(default: all)")
    parser.add_argument("--seeds", type=int, default=3, metavar="N", help="(default: 3)")
    parser.add_argument("--folds", type=int, default=2, metavar="N", help="(default: 2)")
    parser.add_argument("--scale", type=float, default=1.0, metavar="X", help="multiplies the steps")
    args = parser.parse_args()
    scans = Scans(args.data, args.output)
    for part in args.parts:
        print(f"\n| Target | {part} | {' | '.join(SHOWN.values())} |\n|{'---|' * (2 + len(SHOWN))}")
        tables = []
        for row in (row for row in PARTS[part](args.scale) if row.first.target in args.targets):
            tables.append(compared(row, scans, seeds=args.seeds, folds=args.folds))
            print(markdown(tables[-1]), flush=True)
            pd.concat(tables).to_csv(args.output / f"{part}.csv", index=False)


if __name__ == "__main__":
    main()
