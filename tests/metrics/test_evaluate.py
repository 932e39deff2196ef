import json
import shutil

import numpy as np
import pandas as pd
import pytest
from monai.bundle import run
from monai.fl.client import MonaiAlgo
from monai.fl.utils.constants import ExtraItems
from monai.fl.utils.exchange_object import ExchangeObject
from scipy.stats import wilcoxon

from angus_oct import InputError, Predictor, find_bundle, read_mask, read_scan, train_bundle, write_simulated_dataset
from angus_oct.cli import main
from angus_oct.metrics import held_out_scans
from angus_oct.metrics.lesion_metrics import match_classes
from angus_oct.pipeline.evaluate import evaluate, evaluate_bundle
from angus_oct.runtime.errors import plain_errors
from tests.scans import TORCHRUN, python

SIZE = {"shape": (256, 496, 2), "spacing": (0.0117, 0.0039, 0.2)}
QUICK = {"classes": ["fluid=1+2"], "baseline": True, "steps": 1, "batch_size": 2, "crop": [64, 64]}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return write_simulated_dataset(tmp_path_factory.mktemp("scans"), patients=5, seed=1, **SIZE)


@pytest.fixture(scope="module")
def runs(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name, fold in {"first": "1/2", "second": "2/2", "whole": None}.items():
        train_bundle("angus", folder / name / "angus", settings={"dataset_dir": dataset, "fold": fold, **QUICK})
    return folder


@pytest.fixture(scope="module")
def shipped_results(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    assert main(["evaluate", str(dataset), "-o", str(folder), "--device", "cpu"]) == 0
    return folder


def read_metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def recorded(run_dir, role):
    record = json.loads((run_dir / "angus/configs/training_record.json").read_text())
    return {scan["patient"] for scan in record[role]}


def scored(dataset, run_dir, **options):
    scans = held_out_scans(dataset, bundle_root=run_dir / "angus", **options)
    return {item["patient"] for item in scans.items}, " ".join(scans.warnings)


def test_counts_and_volumes_are_those_of_the_predictor(dataset, shipped_results):
    scan = read_scan(dataset.parent / "images/patient001.nii.gz")
    found = Predictor("angus", device="cpu")(scan).numpy()
    true = read_mask(dataset.parent / "labels/patient001.nii.gz", like=scan).numpy()
    rows = pd.read_csv(shipped_results / "scans.csv").query("patient == 'patient001'").set_index("class")
    assert rows.index.tolist() == ["irf", "srf", "ped"]
    for label, row in enumerate(rows.itertuples(), 1):
        assert (row.reference, row.predicted) == ((true == label).sum(), (found == label).sum())
        assert row.overlap == ((true == label) & (found == label)).sum()
        assert row.reference_nl == pytest.approx(row.reference * np.prod(SIZE["spacing"]) * 1000)
    assert rows["reference"].sum() > 0


def test_two_processes_count_each_scan_once(dataset, shipped_results, tmp_path):
    config = find_bundle("angus") / "configs/evaluate.json"
    settings = ["--config_file", config, "--dataset_dir", dataset, "--output_dir", "out", "--device", "cpu"]
    python(*TORCHRUN, "-m", "monai.bundle", "run", *settings, cwd=tmp_path)
    for name in ("bscans.csv", "metrics.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out" / name), pd.read_csv(shipped_results / name))


@pytest.mark.parametrize("base", [[], ["train"], ["inference"]])
def test_a_copied_run_is_scored_on_its_fold_alone_or_over_another_config(base, dataset, runs, tmp_path):
    bundle = shutil.copytree(runs / "first/angus", tmp_path / "copy")
    configs = [str(bundle / "configs" / f"{name}.json") for name in [*base, "evaluate"]]
    run(config_file=configs, logging_file=False, dataset_dir=str(dataset), output_dir=str(tmp_path / "out"))
    assert set(pd.read_csv(tmp_path / "out/patients.csv")["patient"]) == recorded(runs / "first", "test")
    assert list(read_metrics(tmp_path / "out")["classes"]) == ["fluid"]


def test_training_patients_are_recognised_under_other_names(dataset, runs, tmp_path):
    renamed = pd.read_csv(dataset).assign(patient=lambda table: "other-" + table["patient"])
    renamed[["image", "label"]] = f"{dataset.parent}/" + renamed[["image", "label"]]
    renamed.to_csv(tmp_path / "renamed.csv", index=False)
    expected = {f"other-{patient}" for patient in recorded(runs / "first", "test")}
    assert scored(tmp_path / "renamed.csv", runs / "first") == (expected, "")


def test_patients_that_the_model_has_seen_are_never_scored_silently(dataset, runs):
    patients, warning = scored(dataset, runs / "whole")
    assert patients == recorded(runs / "whole", "validate")
    assert "optimistic" in warning
    patients, warning = scored(dataset, runs / "first", all_patients=True)
    assert len(patients) == 5
    assert "was trained on" in warning
    with pytest.raises(InputError, match=r"was trained on .* of fold 2/2"):
        scored(dataset, runs / "first", fold="2/2")


def test_folds_are_pooled_and_then_compared(dataset, runs, tmp_path):
    models = [runs / "first", runs / "second", find_bundle("angus")]
    results, comparison = evaluate(dataset, tmp_path, models=models, classes=["fluid=1+2"])
    pooled, shipped = (pd.read_csv(folder / "patients.csv").sort_values("patient") for folder in results.values())
    assert pooled["patient"].tolist() == shipped["patient"].tolist() == pd.read_csv(dataset)["patient"].tolist()
    rows = comparison.set_index("metric")
    dice = 2 * pooled["overlap"].sum() / (pooled["reference"] + pooled["predicted"]).sum()
    assert rows.loc["pooled_dice", "baseline"] == pytest.approx(dice)
    assert rows.loc["patient_dice", "p"] == wilcoxon(pooled["dice"], shipped["dice"], nan_policy="omit").pvalue


def test_classes_are_matched_by_name(dataset, tmp_path):
    labels = {"srf": 1, "irf": 2, "anomaly": 3}
    assert match_classes(labels, ["irf", "ped", "srf"]) == {"irf": ([2], 1), "srf": ([1], 3)}
    assert match_classes(labels, ["fluid"]) == {"fluid": ([2, 1], 1)}
    assert match_classes({"irf": 1}, ["fluid"]) == {}
    with pytest.raises(InputError, match="the dataset labels tumour"):
        evaluate(dataset, tmp_path, classes=["tumour=3"])
    with pytest.raises(InputError, match="did you mean 'fold'"):
        evaluate(dataset, tmp_path, folds="1/2")


def test_a_federated_client_scores_the_model_that_it_trains(dataset, tmp_path):
    settings = {"dataset_dir": str(dataset), "output_dir": str(tmp_path / "run"), "fold": "1/2", **QUICK}
    kwargs = {"train_kwargs": settings, "eval_kwargs": settings | {"output_dir": str(tmp_path)}}
    with pytest.raises(InputError, match=r"federated\.json"), plain_errors():
        MonaiAlgo(str(find_bundle("angus")), **kwargs).initialize()
    overlaid = [f"configs/{name}.json" for name in ("train", "evaluate", "federated")]
    client = MonaiAlgo(str(find_bundle("angus")), config_evaluate_filename=overlaid, **kwargs)
    client.initialize({ExtraItems.CLIENT_NAME: "clinic"})
    weights = {name: tensor.clone() for name, tensor in client.trainer.network.state_dict().items()}
    weights["head.bias"][1] = 1e6
    metrics = client.evaluate(ExchangeObject(weights=weights)).metrics
    patients = pd.read_csv(tmp_path / "patients.csv")
    assert len(patients) < 5
    assert (patients["recall"].dropna() == 1).all()
    assert metrics["pooled_dice"] == read_metrics(tmp_path)["classes"]["fluid"]["pooled_dice"]["value"]
    assert client.trainer.network.state_dict()["head.bias"][1] < 1


def test_anomaly_maps_are_scored_against_the_lesions(tmp_path):
    dataset = write_simulated_dataset(tmp_path, patients=1, seed=3, **SIZE)
    evaluate_bundle(find_bundle("anomaly_maps"), tmp_path, {"dataset_dir": dataset, "classes": ["irf", "srf", "ped"]})
    scan = read_scan(tmp_path / "images/patient001.nii.gz")
    marked = Predictor("anomaly_maps")(scan).numpy()[:1]
    lesions = read_mask(tmp_path / "labels/patient001.nii.gz", like=scan).numpy() > 0
    metrics = read_metrics(tmp_path)["classes"]["any lesion"]
    assert marked[lesions].mean() > 0.3 > marked.mean() > 0
    assert metrics["coverage"]["value"] == pytest.approx(marked[lesions].mean())
    assert metrics["share_marked"]["value"] == pytest.approx(marked.mean())


@pytest.mark.parametrize("name", ["weakand", "retina"])
def test_layers_are_scored_against_given_maps_or_the_graph_search(name, tmp_path):
    write_simulated_dataset(tmp_path, patients=1, healthy=True, seed=1, **SIZE)
    for reference, layers in {"given": tmp_path / "layers", "searched": None}.items():
        settings = {"dataset_dir": tmp_path / "images", "layers_dir": layers}
        evaluate_bundle(find_bundle(name), tmp_path / reference, settings)
    given, searched = read_metrics(tmp_path / "given"), read_metrics(tmp_path / "searched")
    errors = [metrics["classes"]["ILM"]["surface_error_px"]["value"] for metrics in (given, searched)]
    assert errors[0] == pytest.approx(errors[1], abs=2)
    assert not given["warnings"]
    assert "graph search" in searched["warnings"][0]


def test_a_dataset_with_names_is_not_asked_for_classes_that_it_lacks(dataset, tmp_path):
    image, label = (str(dataset.parent / kind / "patient001.nii.gz") for kind in ("images", "labels"))
    listing = {"labels": {"1": "irf", "2": "srf", "3": "scar"}, "training": [{"image": image, "label": label}]}
    (tmp_path / "list.json").write_text(json.dumps(listing))
    assert held_out_scans(tmp_path / "list.json", bundle_root=find_bundle("angus")).classes == ["irf", "srf", "scar"]
