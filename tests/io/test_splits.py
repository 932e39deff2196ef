import csv
from collections import Counter
from pathlib import Path

import pytest

from angus_oct import InputError
from angus_oct.datasets.labelled import LabelledDataset, read_dataset
from angus_oct.datasets.splits import split_dataset

with (Path(__file__).parents[2] / "data/duke_folds.csv").open() as file:
    DUKE = list(csv.DictReader(file))


def make_dataset(counts, *, splits=None, groups=None, classes=("irf",)):
    """Two scans for each patient in `counts`, which gives the pixels of each mask value in the first."""
    items, value_counts = [], {}
    for patient, pixels in counts.items():
        for name, scan_counts in ((f"{patient}a", pixels), (f"{patient}b", {})):
            values = {value: value for value in range(1, len(classes) + 1)}
            split, group = (splits or {}).get(patient), (groups or {}).get(patient)
            items.append({"name": name, "patient": patient, "split": split, "group": group, "label_values": values})
            value_counts[name] = scan_counts
    return LabelledDataset(classes=list(classes), items=items, value_counts=value_counts)


def patients(dataset, **options):
    return {split: {item["patient"] for item in items} for split, items in split_dataset(dataset, **options).items()}


def cohort(size):
    return {f"p{index:02}": {1: 100 * index} if index % 3 else {} for index in range(size)}


def assert_has_the_duke_folds(dataset):
    for fold in "123":
        expected = {row["patient"] for row in DUKE if row["fold"] == fold}
        assert all(patients(dataset, fold=f"{fold}/3", seed=seed)["test"] == expected for seed in range(3))


def test_the_duke_folds_follow_from_the_patients_loads():
    assert_has_the_duke_folds(make_dataset({row["patient"]: {1: int(row["fluid_pixels"])} for row in DUKE}))


def test_the_duke_folds_follow_from_the_real_masks(real_data):
    assert_has_the_duke_folds(read_dataset(real_data / "duke-dme/scans.csv", "fluid"))


@pytest.mark.parametrize("fold", [None, "2/4"])
def test_each_patient_is_in_one_split_and_validation_has_lesions(fold):
    counts = cohort(12)
    splits = [patients(make_dataset(counts), fold=fold, seed=seed) for seed in range(8)]
    for split in splits:
        assert sorted(patient for members in split.values() for patient in members) == sorted(counts)
        assert split["validate"] and all(counts[patient] for patient in split["validate"])
        assert bool(split["test"]) == bool(fold)
    assert len({frozenset(split["validate"]) for split in splits}) > 1


def test_folds_share_out_every_group_whatever_the_order_and_the_classes():
    counts = {patient: {**pixels, 2: 700 * (index % 4)} for index, (patient, pixels) in enumerate(cohort(18).items())}
    groups = {patient: "abc"[index // 6] for index, patient in enumerate(counts)}
    other = make_dataset(dict(reversed(counts.items())), groups=groups, classes=("irf", "srf"))
    folds = [patients(make_dataset(counts, groups=groups), fold=f"{fold}/3")["test"] for fold in (1, 2, 3)]
    assert folds == [patients(other, fold=f"{fold}/3")["test"] for fold in (1, 2, 3)]
    assert set().union(*folds) == set(counts)
    assert all(Counter(groups[patient] for patient in fold) == {"a": 2, "b": 2, "c": 2} for fold in folds)


def test_validation_never_takes_the_only_patient_of_a_class():
    dataset = make_dataset({"rare": {1: 5, 2: 5}, "b": {1: 90}, "c": {1: 90}}, classes=("irf", "ped"))
    assert all("rare" in patients(dataset, seed=seed)["train"] for seed in range(8))


def test_the_datasets_own_split_is_honoured_and_its_test_patients_stay_out_of_folds():
    dataset = make_dataset(cohort(6), splits={"p01": "validate", "p02": "test", "p03": "train"})
    assert patients(dataset) == {"train": {"p00", "p03", "p04", "p05"}, "validate": {"p01"}, "test": {"p02"}}
    assert "p02" not in set().union(*patients(dataset, fold="1/2").values())


def test_smaller_shares_are_nested_and_keep_validation_and_test():
    dataset = make_dataset(cohort(18))
    least, half, whole = (patients(dataset, fold="1/3", patient_share=share) for share in (0.01, 0.5, 1))
    assert [len(split["train"]) for split in (least, half, whole)] == [1, 5, 10]
    assert least["train"] < half["train"] < whole["train"]
    assert all(cohort(18)[patient] for patient in least["train"])
    assert (least["validate"], least["test"]) == (whole["validate"], whole["test"])


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (6, {"fold": "0/3"}, "K from 1"),
        (6, {"fold": "4/3"}, "K from 1"),
        (6, {"fold": 2}, "K/N"),
        (6, {"fold": "1/7"}, "7 folds"),
        (6, {"patient_share": 0}, "above 0"),
        (2, {}, "two patients with the chosen lesions"),
    ],
)
def test_an_impossible_split_is_refused(size, options, message):
    with pytest.raises(InputError, match=message):
        split_dataset(make_dataset(cohort(size)), **options)


def test_a_fine_tuning_validates_on_patients_that_are_new_to_its_start():
    dataset = make_dataset(cohort(12))
    learned = patients(dataset)["validate"]
    validated = patients(dataset, learned=learned)["validate"]
    assert len(validated) == len(learned) and validated.isdisjoint(learned)
