"""The lists of items that configs hand to their datasets.

Without a `dataset_dir` they are empty, so that tools can inspect a bundle that has no data. `require_scans` then keeps
it from running.
"""

from collections.abc import Sequence, Sized
from typing import Any

from angus_oct.datasets.classes import parse_classes
from angus_oct.datasets.discovery import find_scans
from angus_oct.datasets.labelled import LabelledDataset, read_dataset
from angus_oct.datasets.splits import split_dataset
from angus_oct.errors import InputError
from angus_oct.results.maps import with_maps
from angus_oct.runtime.bundle_files import read_training_record, seen_scans
from angus_oct.runtime.devices import rank


def label_values(classes: str | Sequence[str], baseline: bool = False) -> dict[str, int]:
    """The label of each class that a model gives: 1 to M, and M+1 for `anomaly` unless it is the baseline."""
    names = [*parse_classes(classes), *([] if baseline else ["anomaly"])]
    return {name: label for label, name in enumerate(names, 1)}


def healthy_items(dataset_dir: Any, layers_dir: str | None = None) -> list[dict]:
    """Healthy scans, with their layer maps if the user has any."""
    sources = find_scans(dataset_dir, exclude=layers_dir) if dataset_dir else []
    items = [{"image": source} for source in sources]
    return items if layers_dir is None else with_maps(items, layers_dir, kind="layers", key="label")


def training_split(
    dataset_dir: str | None,
    classes: str | Sequence[str],
    *,
    anomaly_dir: str | None = None,
    baseline: bool = False,
    fold: str | None = None,
    seed: int = 0,
    patient_share: float = 1.0,
    dataset: LabelledDataset | None = None,
    start_from: str | None = None,
) -> dict[str, list[dict]]:
    """The "train", "validate" and "test" items of a dataset. Training items get their maps from `anomaly_dir`.

    Args:
        dataset: the one in `dataset_dir`, if it is read already.
        start_from: the bundle that is fine-tuned.
    """
    if not dataset_dir:
        return {"train": [], "validate": [], "test": []}
    dataset = dataset or read_dataset(dataset_dir, classes)
    learned = None
    if start_from:
        learned = {scan["patient"] for scan in seen_scans(read_training_record(start_from), ["train"])}
    split = split_dataset(dataset, fold=fold, seed=seed, patient_share=patient_share, learned=learned)
    if baseline or anomaly_dir is None:
        return split
    return split | {"train": with_maps(split["train"], anomaly_dir, kind="anomaly", key="anomaly")}


def require_scans(items: Sized) -> None:
    """MONAI reports success on an empty dataset. Only a process whose share of the scans is empty may do so."""
    if not len(items) and rank() == 0:
        raise InputError("there are no scans; set dataset_dir")
