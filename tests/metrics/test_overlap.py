import json

import numpy as np
import pandas as pd
import pytest
import torch
from monai.metrics import compute_confusion_matrix_metric, compute_dice, get_confusion_matrix
from sklearn.metrics import roc_auc_score

from angus_oct import InputError
from angus_oct.metrics import PooledDice
from angus_oct.metrics.scores import Scores, score_scan
from angus_oct.metrics.statistics import MEAN
from angus_oct.metrics.tables import summarise, write_details, write_summary

IRF = {"irf": ([1], 1)}


def volume(*bscans):
    """B-scans of one row each, written as digits."""
    return np.array([[int(digit) for digit in bscan] for bscan in bscans], dtype=np.uint8).T[:, None]


def score(prediction, reference, name="a", classes=IRF, **options):
    return score_scan(prediction, reference, classes=classes, **{"scan": name, "patient": name, **options})


def metrics(*scans, name="irf", group=""):
    table = summarise(Scores.join(scans))
    return table[(table["class"] == name) & (table["group"] == group)].set_index("metric")


def test_worked_example():
    first = score(volume("1100", "0000", "0011"), volume("1110", "1000", "0000"), pixel_nl=np.array([1.0, 2.0, 4.0]))
    second = score(volume("1111"), volume("1111"), "b", pixel_nl=np.array([1.0]))
    table = metrics(first, second)
    assert table["value"].drop("detection_auc").to_dict() == pytest.approx(
        {
            "pooled_dice": 12 / 16,
            "pooled_precision": 6 / 8,
            "pooled_recall": 6 / 8,
            **{f"{level}_{name}": 0.75 for level in ("patient", "scan") for name in ("dice", "precision", "recall")},
            "bscan_dice": (0.8 + 0 + 1) / 3,
            "bscan_precision": 1,
            "bscan_recall": (2 / 3 + 0 + 1) / 3,
            "lesion_precision_area": (0.8 + 0 + 1) / 3,
            "lesion_recall_area": (0.8 + 0 + 1) / 3,
            "volume_difference_nl": (abs(10 - 5) + 0) / 2,
            "area_ratio": 1,
            "false_bscan_share": 1,
            "false_pixels_per_bscan": 2,
        }
    )
    assert table.loc["bscan_dice", "sd"] == pytest.approx(np.std([0.8, 0, 1], ddof=1))
    assert table.loc[["bscan_dice", "bscan_precision", "patient_dice"], "n"].tolist() == [3, 2, 2]


def test_an_absent_class_is_undefined_and_its_false_pixels_are_counted():
    scan = score(volume("1120", "0000"), volume("1100", "0000"), classes=IRF | {"srf": ([2], 2)})
    srf = metrics(scan, name="srf")["value"].dropna()
    assert srf.to_dict() == {"false_bscan_share": 0.5, "false_pixels_per_bscan": 0.5}
    assert "pooled_dice" not in metrics(scan, name=MEAN).index


def test_no_volume_is_reported_without_spacing():
    assert "volume_difference_nl" not in metrics(score(volume("10"), volume("11"))).index


def test_the_anomaly_class_is_no_lesion_and_classes_can_be_joined():
    scan = score(volume("1244"), volume("1110"), classes={"fluid": ([1, 2], 1)}, anomaly=volume("0111"))
    assert scan.bscans.loc[0, ["predicted", "overlap", "residual"]].tolist() == [2, 2, 1]


def test_maps_of_different_shapes_are_refused():
    with pytest.raises(InputError, match="shape"):
        score(volume("11"), volume("111"))


def test_bscan_metrics_equal_monai():
    prediction, reference = np.random.default_rng(0).integers(0, 2, (2, 12, 10, 6), dtype=np.uint8)
    batches = [torch.from_numpy(labels).permute(2, 0, 1)[:, None].float() for labels in (prediction, reference)]
    values = metrics(score(prediction, reference))["value"]
    assert values["bscan_dice"] == pytest.approx(compute_dice(*batches).mean().item())
    for name in ("precision", "recall"):
        expected = compute_confusion_matrix_metric(name, get_confusion_matrix(*batches)).mean().item()
        assert values[f"bscan_{name}"] == pytest.approx(expected)


def test_detection_auc_equals_scikit_learn():
    rng = np.random.default_rng(1)
    sick = rng.random(20) < 0.5
    found = rng.integers(0, 4, 20) + sick
    scans = [
        score(volume(("1" * count).ljust(5, "0")), volume(f"{has:d}0000"), str(index), patient=str(index // 2))
        for index, (has, count) in enumerate(zip(sick.tolist(), found, strict=True))
    ]
    auc = metrics(*scans).loc["detection_auc"]
    assert auc["value"] == pytest.approx(roc_auc_score(sick, found))
    assert auc["low"] < auc["value"] < auc["high"]


def test_written_results_go_by_group_and_keep_names_as_text(tmp_path):
    scores = Scores.join(
        [score(volume("11"), volume("11"), "=1+1", group="Cirrus"), score(volume("00"), volume("11"), group="Topcon")]
    )
    write_summary(tmp_path, summarise(scores))
    write_details(tmp_path, scores)
    written = json.loads((tmp_path / "metrics.json").read_text(), parse_constant=pytest.fail)
    assert written["classes"]["irf"]["pooled_dice"]["value"] == pytest.approx(2 / 3)
    by_vendor = {vendor: classes["irf"]["pooled_dice"]["value"] for vendor, classes in written["groups"].items()}
    assert by_vendor == {"Cirrus": 1, "Topcon": 0}
    assert pd.read_csv(tmp_path / "scans.csv")["scan"].tolist() == ["'=1+1", "a"]
    pd.testing.assert_frame_equal(summarise(Scores.load(tmp_path / "scores.json")), summarise(scores))


def test_pooled_dice_averages_over_the_classes_of_the_reference():
    metric = PooledDice([1, 2, 3])
    metric.update(([torch.tensor([1, 1, 3, 4])], [torch.tensor([1, 0, 0, 4])]))
    metric.update(([torch.tensor([1, 2]), torch.tensor([0])], [torch.tensor([1, 2]), torch.tensor([2])]))
    assert metric.compute() == pytest.approx((4 / 5 + 2 / 3) / 2)
