import json

import pytest
from monai.bundle import run

from angus_oct.pipeline import Predictor, find_bundle
from tests.integrations.conftest import QUICK

mlflow = pytest.importorskip("mlflow")

CONFIGS = find_bundle("angus") / "configs"


@pytest.fixture(autouse=True)
def stay_local(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def test_a_tracked_training_logs_its_losses_and_scores(dataset, scan_file, tmp_path):
    uri = f"sqlite:///{tmp_path}/model/mlruns.db"
    run(
        config_file=str(CONFIGS / "train.json"),
        dataset_dir=str(dataset),
        output_dir=str(tmp_path / "model"),
        baseline=True,
        steps=3,
        tracking="mlflow",
        **QUICK,
    )
    client = mlflow.MlflowClient(uri)
    (tracked,) = client.search_runs([client.get_experiment_by_name("monai_experiment").experiment_id])
    record = json.loads((tmp_path / "model" / "configs" / "training_record.json").read_bytes())
    scores = [metric.value for metric in client.get_metric_history(tracked.info.run_id, "val_dice")]
    assert tracked.info.status == "FINISHED"
    assert len(client.get_metric_history(tracked.info.run_id, "train_loss")) == 3
    assert scores == pytest.approx([entry["score"] for entry in record["validation"]])
    assert Predictor(tmp_path / "model")(scan_file).max() <= 3


def test_a_tracked_inference_writes_its_results(scan_file, tmp_path):
    run(
        config_file=str(CONFIGS / "inference.json"),
        dataset_dir=str(scan_file),
        output_dir=str(tmp_path),
        tracking="mlflow",
    )
    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlruns.db")
    (tracked,) = client.search_runs([client.get_experiment_by_name("monai_experiment").experiment_id])
    assert tracked.info.status == "FINISHED"
    assert (tmp_path / "eye" / "labels.nii.gz").exists()
