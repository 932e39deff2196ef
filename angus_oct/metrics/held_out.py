"""Chooses the scans that a model may be scored on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from angus_oct.datasets.class_names import DEFAULT_CLASSES, meaning
from angus_oct.datasets.classes import parse_classes
from angus_oct.datasets.labelled import LabelledDataset, read_dataset
from angus_oct.datasets.listings import read_listing
from angus_oct.datasets.splits import split_dataset
from angus_oct.errors import InputError
from angus_oct.io.folders import absolute
from angus_oct.results.maps import with_maps
from angus_oct.results.record import fingerprint
from angus_oct.runtime.bundle_files import read_config, read_training_record, seen_scans

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """A dataset's items to score, the names of its labels 1 to M, and what a reader of the scores must know."""

    items: list[dict[str, Any]]
    classes: list[str]
    warnings: list[str]


def held_out_scans(
    dataset_dir: str | None,
    classes: str | Sequence[str] | None = None,
    *,
    bundle_root: str,
    anomaly_dir: str | None = None,
    fold: str | None = None,
    all_patients: bool = False,
    record: Mapping[str, Any] | None = None,
) -> HeldOut:
    """The first of these that exists: the `fold`, the model's own test patients, the dataset's, or all patients.

    Patients that the model learnt from are then left out. They are recognised by their scans' content, so a copy under
    other names hides nothing. If that leaves nobody, the validation patients are scored, with a warning.

    Args:
        classes: by default as the model was trained with.
        all_patients: score everybody regardless, with a warning if the model has seen any.
        record: the scans of the training by their role, if the model is not the bundle's own.
    """
    if fold and all_patients:
        raise InputError("score either one fold or all patients")
    record = record or read_training_record(bundle_root)
    dataset = read_dataset(dataset_dir or "", classes or _default_classes(dataset_dir, bundle_root))
    inputs = [(item["patient"], fingerprint(item["image"])) for item in dataset.items] if record else []
    learnt, roles = seen_scans(record, ["train"]), {}
    for role in ("train", "validate", "test"):
        digests = {scan["input"] for scan in (learnt if role == "train" else record.get(role, ()))}
        roles[role] = {patient for patient, digest in inputs if digest in digests}

    everybody, seen = {item["patient"] for item in dataset.items}, roles["train"] | roles["validate"]
    patients, warnings = everybody, []
    if not all_patients:
        patients = _test_patients(dataset, fold=fold, own=roles["test"]) or everybody
        if fold and patients & seen:
            raise InputError(f"{bundle_root} was trained on {_some(patients & seen)} of fold {fold}")
        patients = patients - seen or roles["validate"]
    if not patients:
        raise InputError(f"{bundle_root} was trained on every patient to score; use other scans, or --all-patients")
    if trained := patients & roles["train"]:
        warnings.append(f"The model was trained on {_some(trained)}, so these scores are too good.")
    elif validated := patients & seen:
        warnings.append(
            f"The checkpoint was selected on {_some(validated)}, so these scores are optimistic. "
            "Train with --fold to hold patients out."
        )
    if namesakes := (patients - seen) & {scan["patient"] for scan in learnt}:
        warnings.append(f"The model was trained on other scans of patients who are also called {_some(namesakes)}.")
    if not classes and len(dataset.classes) > 1 and {1} == set().union(*dataset.value_counts.values()):
        warnings.append(f"The masks' only value is taken for {dataset.classes[0]}. If it is any fluid: --classes fluid")

    logger.info("Scoring %d of the %d patients", len(patients), len(everybody))
    items = [item for item in dataset.items if item["patient"] in patients]
    if anomaly_dir:
        items = with_maps(items, anomaly_dir, kind="anomaly", key="anomaly")
    return HeldOut(items, dataset.classes, warnings)


def require_federated_overlay(config: Mapping[str, Any]) -> None:
    """Under `MonaiAlgo`'s default configs, a site's model would be scored on its own training patients."""
    if "train" in config and config.get("run_name"):  # a client always names its run
        raise InputError("a federated client needs configs/federated.json after train.json and evaluate.json")


def _default_classes(dataset_dir: str | None, bundle_root: str) -> str | Sequence[str] | None:
    """Those of the model's training, unless the dataset names its own and lacks one of them."""
    classes = read_config(bundle_root, "train").get("classes")
    if str(classes).startswith("$"):  # a shipped config, which does not know its dataset yet
        classes = DEFAULT_CLASSES
    named = read_listing(absolute(Path(dataset_dir))).label_names if dataset_dir else None
    wanted = {meaning(name) for name, terms in parse_classes(classes).items() if not terms}
    return None if named and wanted - set(map(meaning, named)) else classes


def _test_patients(dataset: LabelledDataset, *, fold: str | None, own: set[str]) -> set[str]:
    if fold:
        return {item["patient"] for item in split_dataset(dataset, fold=fold)["test"]}
    return own or {item["patient"] for item in dataset.items if item["split"] == "test"}


def _some(patients: set[str]) -> str:
    names = sorted(patients)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
