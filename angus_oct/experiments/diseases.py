"""Divides a dataset by diagnosis, to train on one disease and test on the others."""

import json
from collections.abc import Mapping
from pathlib import Path

from angus_oct.datasets.labelled import LabelledDataset
from angus_oct.datasets.study_cells import text_of, tidy
from angus_oct.errors import InputError
from angus_oct.io.files import write_whole
from angus_oct.io.paths import fold
from angus_oct.io.tables import column_key, read_table


def read_diagnoses(path: Path, dataset: LabelledDataset) -> dict[str, str]:
    """The diagnosis of each of the dataset's patients, from a CSV with the columns patient and diagnosis."""
    needs = "It needs the columns patient and diagnosis"
    try:
        table = read_table(path, needs="diagnosis", known=["patient"])
    except InputError as error:
        raise InputError(f"{error}. {needs}") from error
    if "patient" not in (keys := list(map(column_key, table.headings))):
        raise InputError(f"{path} has no column named patient. {needs}")
    rows = [dict(zip(keys, map(tidy, cells), strict=True)) for cells in table.rows.values()]
    listed: dict[str, str] = {}
    for patient, diagnosis in ((fold(text_of(row["patient"])), row["diagnosis"].lower()) for row in rows):
        if diagnosis not in ("", "na", "nan") and listed.setdefault(patient, diagnosis) != diagnosis:
            raise InputError(f"{path} gives {patient} two diagnoses")
    patients = dict.fromkeys(item["patient"] for item in dataset.items)
    if missing := [patient for patient in patients if fold(patient) not in listed]:
        raise InputError(f"{path} has no diagnosis for {', '.join(missing)}")
    diagnoses = {patient: listed[fold(patient)] for patient in patients}
    if len(set(diagnoses.values())) < 2:
        raise InputError(f"{path} gives every patient the same diagnosis")
    return diagnoses


def write_disease_split(path: Path, dataset: LabelledDataset, diagnoses: Mapping[str, str], *, train_on: str) -> None:
    """A datalist that tests on the other diseases, as its groups. A test set of the dataset's own is honoured."""
    has_test_set = any(item["split"] == "test" for item in dataset.items)
    lists: dict[str, list[dict]] = {"training": [], "validation": [], "test": []}
    for item in dataset.items:
        diagnosis = diagnoses[item["patient"]]
        paths = {"image": str(item["image"].path), "label": str(item["label"])}
        entry = paths | {"patient": item["patient"], "group": diagnosis}
        if diagnosis == train_on and item["split"] != "test":
            lists["validation" if item["split"] == "validate" else "training"].append(entry)
        elif diagnosis != train_on and (item["split"] == "test" or not has_test_set):
            lists["test"].append(entry)
    if not lists["test"]:
        raise InputError(f"every test patient has {train_on}, so there is no other disease to test on")
    write_whole(path, json.dumps(lists, indent=1))
