"""What releases stored: results, a finished run and an interrupted one. make.py shows how they were made."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import angus_oct
from angus_oct.cli import main
from angus_oct.quantify import read_measurements
from tests.bundles.test_configs import config, run_stock
from tests.scans import pixels
from tests.stored.make import TRAINING


@pytest.fixture(autouse=True, params=["0.1.1", "0.2.0"])
def stored(request, tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name(f"made-by-{request.param}.zip"), tmp_path)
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


def test_a_finished_run_is_kept_and_trains_on_under_stock_monai():
    weights = Path("finished/angus/models/model.pt").read_bytes()
    angus_oct.train("data/dataset.csv", "finished", **TRAINING)
    assert Path("finished/angus/models/model.pt").read_bytes() == weights
    inputs = {"dataset_dir": "data/dataset.csv", "anomaly_dir": "finished/maps"}
    run_stock("finished/angus/configs/train.json", output_dir="again", steps=1, **inputs)
    assert list(angus_oct.Predictor("./again").classes) == ["irf", "srf", "anomaly"]


@pytest.mark.parametrize("stored", ["0.1.1"], indirect=True)
@pytest.mark.parametrize("door", ["command", "stock"])
def test_an_interrupted_run_resumes_with_the_configs_that_it_began_with(door):
    saved = torch.load("interrupted/angus/checkpoint.pt", weights_only=True)
    maps = {path: path.read_bytes() for path in Path("interrupted/maps").rglob("*.*")}
    with pytest.raises(angus_oct.InputError, match="other steps"):
        angus_oct.train("data/dataset.csv", "interrupted", **TRAINING | {"steps": 50})
    if door == "command":
        angus_oct.train("data/dataset.csv", "interrupted", **TRAINING)
    else:
        places = {
            "dataset_dir": "data/dataset.csv",
            "anomaly_dir": "interrupted/maps",
            "output_dir": "interrupted/angus",
        }
        run_stock(config("angus", "train"), classes=TRAINING["classes"], steps=40, **places, **TRAINING["settings"])

    configs = Path("interrupted/angus/configs")
    record, train = (json.loads((configs / f"{name}.json").read_bytes()) for name in ("training_record", "train"))
    assert record["steps"] == 40 and record["validation"][:-1] == saved["validation"]
    assert train["optimizer"] == json.loads(Path("finished/angus/configs/train.json").read_bytes())["optimizer"]
    assert all(path.read_bytes() == content for path, content in maps.items())
    angus_oct.train("data/dataset.csv", "interrupted", **TRAINING)
    assert angus_oct.Predictor("./interrupted").named_outputs("data/images/patient001.nii.gz")["retina"].any()
