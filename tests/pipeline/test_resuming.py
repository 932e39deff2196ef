"""A copy of a bundle trains alone, and a training resumes from what it began with."""

import json
import shutil

import pytest
import torch

import angus_oct
from angus_oct import InputError, Predictor
from angus_oct.metrics import held_out_scans
from tests.bundles.test_configs import config, run_stock
from tests.scans import SMALL

TINY = {"classes": ["irf"], "batch_size": 2, "crop": [64, 64], "steps": 2}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return angus_oct.write_simulated_dataset(tmp_path_factory.mktemp("patients"), patients=3, seed=1, **SMALL)


def read(bundle, name):
    return json.loads((bundle / "configs" / f"{name}.json").read_bytes())


def test_a_copy_makes_its_own_maps_and_resumes_whatever_has_become_of_it(dataset, tmp_path, monkeypatch):
    copy, run = shutil.copytree(angus_oct.shipped_bundle("angus"), tmp_path / "copy"), tmp_path / "run"
    train = copy / "configs" / "train.json"
    settings = {"dataset_dir": str(dataset), "output_dir": str(run), **TINY}
    save = angus_oct.Checkpoints._save

    def save_and_stop(self, trainer):
        save(self, trainer)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(angus_oct.Checkpoints, "_save", save_and_stop)
        run_stock(str(train), **settings)
    assert list(run.glob("maps/*/anomaly.nii.gz"))

    began = read(copy, "train")
    newer = {"dice_weight": 0.5, "network_def": "$@backbones['unet6'](out_channels=len(@labels) + 1)"}
    train.write_text(json.dumps(began | newer))
    torch.save({"other": torch.zeros(1)}, copy / "models" / "model.pt")
    with pytest.raises(InputError, match="other batch_size"):
        run_stock(str(train), **settings | {"batch_size": 3})
    run_stock(str(train), **settings)
    assert read(run, "training_record")["steps"] == 2
    assert all(read(run, "train")[key] == began[key] for key in newer)
    assert not (run / "beginning").exists() and not (run / "checkpoint.pt").exists()
    assert Predictor(run).classes == {"irf": 1, "anomaly": 2}


def test_a_training_that_failed_before_its_first_checkpoint_leaves_the_folder_free(dataset, tmp_path):
    settings = {"dataset_dir": str(dataset), "output_dir": str(tmp_path), "baseline": True, **TINY}
    with pytest.raises(InputError, match="lower the learning_rate"):
        run_stock(config("angus", "train"), **settings, lesion_weight=float("nan"))
    run_stock(config("angus", "train"), **settings)
    assert all(weight.isfinite().all() for weight in Predictor(tmp_path).network.parameters())


def test_a_trained_bundle_trains_on_from_its_own_weights_and_its_patients_stay_seen(dataset, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    settings = {"dataset_dir": str(dataset), "baseline": True, **TINY}
    run_stock(config("angus", "train"), output_dir=str(first), fold="1/3", **settings)
    run_stock(str(first / "configs" / "train.json"), output_dir=str(second), fold="2/3", learning_rate=0.0)
    assert torch.equal(*(Predictor(bundle).network.head.weight for bundle in (first, second)))
    with pytest.raises(InputError, match=r"was trained on .* of fold 2/3"):
        held_out_scans(dataset, bundle_root=second, fold="2/3")
    assert held_out_scans(dataset, bundle_root=second).warnings
