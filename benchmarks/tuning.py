"""What the benchmarks of fine-tuning share: lists of chosen scans, and pooled Dice on other patients."""

import argparse
import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from angus_oct import Predictor, read_mask, read_scan
from angus_oct.runtime.bundle_files import read_training_record

DATA = Path(__file__).parents[1] / "data"

Row = dict[str, str]
# For each class that is scored: the names that a model may have for it, and its value in the masks.
Classes = Mapping[str, tuple[Sequence[str], int]]


def arguments(description: str | None, *, steps: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--steps", type=int, default=steps, help="of each training")
    parser.add_argument("--model", type=Path, metavar="RUN", help="to start from (default: the shipped one)")
    return parser


def read_rows(path: Path) -> list[Row]:
    """With absolute paths, so that a list of them can lie anywhere."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [
        row | {key: str(path.parent.resolve() / row[key]) for key in row.keys() & {"image", "label"}} for row in rows
    ]


def write_rows(path: Path, rows: Sequence[Row]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def tuned_model(run: Path, start: Predictor) -> Predictor:
    """With the start's retina model, so that only the segmenter differs."""
    return Predictor(run, overrides={"retina_bundle": cast(Predictor, start.other_models[0]).bundle})


def segment(
    model: Predictor, row: Row, classes: Classes, spacing: Sequence[float] | None = None, *, mirrored: bool = False
) -> dict[str, Any]:
    """The model's outputs, and its `counts` for each class: twice the overlap, and the sum of both areas."""
    scan = read_scan(row["image"], spacing=spacing)
    mask = np.asarray(read_mask(row["label"], like=scan))
    outputs, mask = (
        (model.named_outputs(scan.flip(1)), mask[:, ::-1]) if mirrored else (model.named_outputs(scan), mask)
    )
    counts = []
    for names, value in classes.values():
        found = np.isin(outputs["labels"], [model.classes[name] for name in names if name in model.classes])
        counts.append([2 * (found & (mask == value)).sum(), found.sum() + (mask == value).sum()])
    return outputs | {"counts": np.array(counts)}


def pooled_dice(counts: Sequence[np.ndarray]) -> list[str]:
    return [f"{twice / both:.3f}" if both else "-" for twice, both in np.sum(counts, axis=0)]


def kept_step(run: Path) -> str:
    record = read_training_record(run / "angus")
    return f"{record['selected_step']}{' (halfway)' * record['selected'].get('halfway', False)}"
