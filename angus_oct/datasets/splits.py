"""Split a dataset by patient."""

import random
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from angus_oct.datasets.labelled import LabelledDataset
from angus_oct.errors import InputError

VALIDATION_SHARE = 0.2


@dataclass(eq=False, kw_only=True)
class _Patient:
    name: str
    split: str
    group: str
    class_pixels: np.ndarray
    load: int = 0  # of all lesions, so that the folds do not change with the choice of classes


def split_dataset(
    dataset: LabelledDataset,
    *,
    fold: str | None = None,
    seed: int = 0,
    patient_share: float = 1.0,
    learned: Collection[str] | None = None,
) -> dict[str, list[dict[str, Any]]]:
    """The items for "train", "validate" and "test". No patient is in two of them.

    Args:
        fold: "K/N" makes the K-th of N folds of the training patients the test set. Folds depend on the dataset
            alone. Patients that the dataset itself marks as test are then not used.
        seed: chooses the validation patients, unless the dataset names them, and those of `patient_share`.
        patient_share: the share of the training patients to keep. A smaller share is a subset of a larger one.
        learned: for a fine-tuning, the patients that its starting model was trained on, who would flatter it in the
            validation. Patients without lesions will then do, as a model can learn from its false alarms alone.
    """
    if not 0 < patient_share <= 1:
        raise InputError(f"The share of patients is above 0 and at most 1, not {patient_share!r}")
    patients = _patients(dataset)
    train, validate, test = ([one for one in patients if one.split == split] for split in ("train", "validate", "test"))
    if fold is not None:
        test = _fold(train, fold)
        train = [patient for patient in train if patient not in test]

    random.Random(seed).shuffle(train)
    if train and not validate:
        clear = [patient for patient in train if not patient.class_pixels.any()]
        if learned is not None and len(train) > 1 and len(train) - len(clear) < 2:
            validate = clear[: _validation_size(train)]
        else:
            validate = _validation(train, learned or ())
        train = [patient for patient in train if patient not in validate]
    first = [patient for patient in train if patient.class_pixels.any()][:1]  # the smallest share has lesions too
    train = list(dict.fromkeys(first + train))[: max(1, round(patient_share * len(train)))]

    chosen = {"train": train, "validate": validate, "test": test}
    names = {split: {patient.name for patient in members} for split, members in chosen.items()}
    return {split: [item for item in dataset.items if item["patient"] in names[split]] for split in chosen}


def _patients(dataset: LabelledDataset) -> list[_Patient]:
    patients: dict[str, _Patient] = {}
    for item in dataset.items:
        name, pixels = item["patient"], np.zeros(len(dataset.classes), int)
        new = _Patient(name=name, split=item["split"] or "train", group=item["group"] or "", class_pixels=pixels)
        patient = patients.setdefault(name, new)
        for value, count in dataset.value_counts[item["name"]].items():
            patient.load += count
            if value in item["label_values"]:
                patient.class_pixels[item["label_values"][value] - 1] += count
    return sorted(patients.values(), key=lambda patient: patient.name)


def _fold(patients: list[_Patient], fold: str) -> list[_Patient]:
    """Deal out each group's patients, heaviest first, to the lightest of the folds that have the fewest."""
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", str(fold))
    number, count = map(int, match.groups()) if match else (0, 0)
    if not 1 <= number <= count or count < 2:
        raise InputError(f"A fold is K/N with K from 1 to N and N at least 2, such as 1/3, not {fold!r}")
    if count > len(patients):
        raise InputError(f"{count} folds need as many patients, but the dataset has {len(patients)} for training")
    folds: list[list[_Patient]] = [[] for _ in range(count)]
    for patient in sorted(patients, key=lambda patient: (patient.group, -patient.load)):
        ranks = []
        for members in folds:
            peers = [member.load for member in members if member.group == patient.group]
            ranks.append((len(peers), len(members), sum(peers), sum(member.load for member in members)))
        folds[ranks.index(min(ranks))].append(patient)
    return folds[number - 1]


def _validation_size(train: list[_Patient]) -> int:
    return max(1, round(VALIDATION_SHARE * len(train)))


def _validation(train: list[_Patient], learned: Collection[str]) -> list[_Patient]:
    """Patients with lesions, covering the classes and then the groups, while training keeps most of each class."""
    candidates = [patient for patient in train if patient.class_pixels.any()]
    if len(candidates) < 2:
        raise InputError(
            "Training needs two patients with the chosen lesions, one to learn from and one to validate on, "
            f"but has {len(candidates)} among {len(train)}"
        )
    total = np.sum([patient.class_pixels for patient in train], axis=0)
    held, groups = np.zeros_like(total), Counter[str]()

    def rank(patient: _Patient) -> tuple[bool, bool, int, int]:
        after = held + patient.class_pixels
        new_classes = int(((held == 0) & (after > 0)).sum())
        return ((after == total) & (total > 0)).any(), (3 * after > total).any(), -new_classes, groups[patient.group]

    chosen = []
    for _ in range(min(_validation_size(train), len(candidates) // 2)):
        patient = min([one for one in candidates if one.name not in learned] or candidates, key=rank)
        candidates.remove(patient)
        chosen.append(patient)
        held += patient.class_pixels
        groups[patient.group] += 1
    return chosen
