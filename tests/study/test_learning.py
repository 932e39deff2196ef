"""Reviewed results as a training's dataset."""

import numpy as np
import pytest

from angus_oct import InputError, LoadLabeld, LoadMapd, LoadScand, read_dataset, split_dataset, train
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.pipeline.review import accept
from angus_oct.pipeline.reviewed_dataset import default_classes, reviewed_dataset, reviewed_in
from angus_transforms import MergeAnomalyd
from tests.study.cohorts import edit, save_eye, segment

OLD = {"irf": 1, "srf": 2, "ped": 3, "anomaly": 4}
NEW = {"srf": 1, "irf": 2, "ped": 3, "shrm": 4, "anomaly": 5}


def targets(dataset):
    """The labels that each result teaches."""
    found = {}
    for item in dataset.items:
        for step in (LoadScand("image"), LoadLabeld(), LoadMapd("anomaly", highest=1)):
            item = step(item)
        found[item["name"]] = MergeAnomalyd(num_classes=len(dataset.classes))(item)["label"].unique().tolist()
    return found


def test_results_of_two_models_are_learned_by_class_name(scans, out):
    save_eye(scans / "old.nii.gz")
    segment(scans, out, classes=OLD, finds="anomaly")
    accept([out / "old"])
    for radius, name in enumerate(("new", "unreviewed"), 8):
        save_eye(scans / f"{name}.nii.gz", radius / 10)
    segment(scans, out, classes=NEW, model="second")
    edit(out / "new/labels.nii.gz", lambda labels: np.where(np.arange(labels.shape[2]) == 0, NOT_GRADED, labels))

    results = reviewed_in(out)
    assert default_classes(results) == ["srf", "irf", "ped", "shrm"]
    # The older model had no shrm, so its anomaly is neither that class, whose value it has, nor surely another.
    assert targets(reviewed_dataset(results, "irf srf ped shrm")) == {"new": [0, 1, NOT_GRADED], "old": [0, NOT_GRADED]}
    assert targets(reviewed_dataset(results, "fluid=irf+srf")) == {"new": [0, 1, NOT_GRADED], "old": [0, 2]}
    assert targets(reviewed_dataset(results, "ped")) == {"new": [0, 2, NOT_GRADED], "old": [0, 2]}
    with pytest.raises(InputError, match="no class hole"):
        reviewed_dataset(results, "hole")

    false_alarms_only = reviewed_dataset(results, "ped")
    assert [len(items) for items in split_dataset(false_alarms_only, learned=()).values()] == [1, 1, 0]
    with pytest.raises(InputError, match="two patients"):
        split_dataset(false_alarms_only)


def test_a_listed_results_anomaly_is_not_taught_as_the_fourth_class(scans, out, tmp_path):
    save_eye(scans / "old.nii.gz")
    segment(scans, out, classes=OLD, finds="anomaly")
    (tmp_path / "list.csv").write_text("image,label,patient\nscans/old.nii.gz,out/old/labels.nii.gz,a")
    with pytest.raises(InputError, match="no class shrm"):
        read_dataset(tmp_path / "list.csv", "irf srf ped shrm")


def test_what_is_missing_is_named(scans, out, tmp_path):
    save_eye(scans / "eye.nii.gz")
    segment(scans, out)
    with pytest.raises(InputError, match="angus review"):
        train(out, tmp_path / "run")
    with pytest.raises(InputError, match="--classes"):
        train(scans, tmp_path / "run")
    with pytest.raises(InputError, match="no finished 'angus'"):
        train(out, tmp_path / "run", start_from=scans)
