"""The reviewed results of an output folder as a labelled dataset."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from angus_oct.datasets.class_names import ANOMALY, DEFAULT_CLASSES, IGNORE, meaning
from angus_oct.datasets.classes import parse_classes, parse_ignored, select_classes
from angus_oct.datasets.labelled import LabelledDataset
from angus_oct.datasets.listings import lists_in
from angus_oct.datasets.masks import NOT_GRADED, Contents, MaskPath
from angus_oct.errors import InputError
from angus_oct.io.paths import fold
from angus_oct.metrics.lesion_metrics import FLUID
from angus_oct.pipeline.review import ReviewedResult, reviewed_results
from angus_oct.quantify import read_measurements
from angus_oct.quantify.visit import read_frames
from angus_oct.results.folders import result_folders
from angus_oct.results.record import MEASUREMENTS

logger = logging.getLogger(__name__)


def holds_results(path: str | Path) -> bool:
    """Whether a dataset is an output folder. One that also holds a list of masks stands for that list."""
    return bool(result_folders(path)) and not lists_in(Path(path))


def reviewed_in(dataset_dir: str | None) -> list[ReviewedResult]:
    """Empty for any other kind of dataset."""
    if not dataset_dir or not holds_results(dataset_dir):
        return []
    if not (results := reviewed_results(dataset_dir)):
        raise InputError(
            f"no result in {dataset_dir} is corrected or accepted; begin with `angus review {dataset_dir}`"
        )
    return results


def default_classes(results: Sequence[ReviewedResult]) -> list[str]:
    """Every lesion class of the results, in the order of those that have the most."""
    by_size = sorted((result.classes for result in results), key=len, reverse=True)
    names = {meaning(name): name for classes in by_size for name in classes if name != ANOMALY}
    if "fluid" in names and names.keys() & FLUID:
        raise InputError("some results have fluid, and others irf and srf; join them: --classes fluid=fluid+irf+srf")
    return list(names.values()) or list(DEFAULT_CLASSES)


def reviewed_dataset(
    results: Sequence[ReviewedResult], classes: str | Sequence[str], *, own_anomaly: bool = True
) -> LabelledDataset | None:
    """Classes are matched by name. Where a result's model lacked one, its anomaly may be that class and is not graded.

    Args:
        own_anomaly: a result's anomaly, with its classes that are not chosen, serves as its anomaly map.
    """
    if not results:
        return None
    chosen = parse_classes(classes)
    masks: dict[MaskPath, Contents] = {result.labels: _contents(result) for result in results}
    # As in any dataset with names of its own, classes are chosen by name and the others go without a warning.
    names, values = select_classes(chosen, ignored=parse_ignored(classes), named={ANOMALY: ()}, masks=masks)
    spellings: dict[str, str] = {}
    items, counts = [], {}
    for result in results:
        name, labels, anomaly = result.scan.name, values[result.labels], result.classes.get(ANOMALY)
        patient = spellings.setdefault(fold(result.patient), result.patient) if result.patient else name
        item: dict[str, Any] = {"image": result.scan, "label": result.labels, "label_values": labels, "name": name}
        known = set(map(meaning, result.classes))
        if anomaly and any(known.isdisjoint(map(meaning, terms or [one])) for one, terms in chosen.items()):
            labels.setdefault(anomaly, NOT_GRADED)
        if anomaly and own_anomaly:
            item |= {"anomaly": result.labels, "anomaly_values": dict.fromkeys(result.classes.values(), 1)}
        items.append(item | {"patient": patient, "split": None, "group": None})
        lesions = masks[result.labels].counts.items()
        counts[name] = {
            value: count for value, count in lesions if value != anomaly and labels.get(value) != NOT_GRADED
        }

    corrected = sum(result.corrected for result in results)
    logger.info("Learning from %d corrected and %d accepted results", corrected, len(results) - corrected)
    if unknown := sum(not result.patient for result in results):
        text = "%d of them name no patient, so each counts as one. If two are of one patient, the scores flatter."
        logger.warning(text, unknown)
    return LabelledDataset(classes=names, items=items, value_counts=counts)


def _contents(result: ReviewedResult) -> Contents:
    frames = read_frames(result.labels, shape=read_measurements(result.labels.with_name(MEASUREMENTS))["shape"])
    counts = {value: int(count) for value, count in enumerate(np.bincount(frames[frames > 0])) if count}
    names = {label: name for name, label in result.classes.items()} | {NOT_GRADED: IGNORE}
    return Contents(counts=counts, names=names, palette={}, overlaps={})
