"""What release 0.1.1 stored: results, a finished run and an interrupted one. make.py shows how they were made."""

import json
import shutil
from pathlib import Path

import pytest

import angus_oct
from angus_oct.cli import main
from angus_oct.quantify import read_measurements
from tests.bundles.test_configs import run_stock
from tests.scans import pixels


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("made-by-0.1.1.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)


def test_results_open():
    stored = json.loads(Path("results/patient001/measurements.json").read_bytes())
    opened = read_measurements(Path("results/patient001/measurements.json"))
    assert opened["classes"]["irf"]["volume_nl"] == stored["classes"]["irf"]["volume_nl"] > 0


def test_a_finished_run_gives_its_old_labels_under_stock_monai():
    run_stock("finished/angus/configs/inference.json", dataset_dir="data/images", output_dir="stock")
    old, new = (pixels(f"{folder}/patient001/labels.nii.gz") for folder in ("results", "stock"))
    assert old.any() and (old == new).mean() > 0.99


def test_a_finished_run_gets_thickness_and_the_report_and_replaces_its_old_results():
    assert main(["segment", "data/images", "-o", "results", "--model", "finished"]) == 0
    measurements = read_measurements(Path("results/patient001/measurements.json"))
    assert list(measurements["classes"]) == ["irf", "srf", "anomaly"]
    assert measurements["software"].endswith(angus_oct.__version__)
    assert pixels("results/patient001/retina.nii.gz").any() and Path("results/patient001/overlay.png").exists()


def test_edits_of_a_finished_runs_config_survive_the_upgrade():
    path = Path("finished/angus/configs/inference.json")
    config = json.loads(path.read_bytes())
    config["postprocessing"]["transforms"].append({"_target_": "Lambdad", "keys": "pred", "func": "$lambda x: x * 0"})
    path.write_text(json.dumps(config))
    outputs = angus_oct.Predictor("./finished").named_outputs("data/images/patient001.nii.gz")
    assert outputs["retina"].any() and not outputs["labels"].any()


def test_a_finished_run_is_evaluated_and_exported():
    run_stock("finished/angus/configs/evaluate.json", dataset_dir="data/dataset.csv", output_dir="scores")
    assert "optimistic" in Path("scores/metrics.json").read_text()
    pytest.importorskip("onnx")
    angus_oct.export_model("exported", model="finished")
    assert angus_oct.Predictor("./exported").model_hash == angus_oct.Predictor("./finished").model_hash
