"""A training says what went wrong, and at once where it can."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import angus_oct
from angus_oct import InputError, Schedule, train
from angus_oct.cli import main
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.pipeline.bundles import open_workflow
from angus_oct.runtime.bundle_files import read_training_record
from tests.bundles.test_configs import config, run_stock
from tests.scans import SMALL, pixels

TINY = {"batch_size": 2, "crop": [64, 64]}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return angus_oct.write_simulated_dataset(tmp_path_factory.mktemp("patients"), patients=3, seed=1, **SMALL)


def test_a_failure_is_called_one_and_a_larger_budget_continues(dataset, tmp_path, capsys):
    command = f"train {dataset} -o {tmp_path} --classes irf srf ped --baseline".split()
    assert main([*command, "--minutes", "0.001"]) == main([*command, "--minutes", "0.001"]) == 0
    out, err = capsys.readouterr()
    assert err.count("time for only 1 step") == err.count("Not learned: ") == 2 and "Use the model" not in out

    assert main([*command, "--steps", "3"]) == 0
    assert "Resuming at step 1" in capsys.readouterr().err
    record = read_training_record(tmp_path / "angus")
    assert [entry["step"] for entry in record["validation"]] == [1, 2, 3]
    assert main([*command, "--steps", "2"]) == 1 and "only a longer one" in capsys.readouterr().err


def test_an_interrupted_continuation_leaves_the_model_and_takes_a_larger_budget(dataset, tmp_path, monkeypatch):
    settings = {"dataset_dir": str(dataset), "output_dir": str(tmp_path), "classes": ["irf"], "baseline": True, **TINY}
    run_stock(config("angus", "train"), steps=1, **settings)
    before, steps, advance = angus_oct.model_hash(tmp_path), [], Schedule._advance

    def count_and_break(self, trainer):
        steps.append(trainer.state.iteration)
        if steps == [2, 3]:
            raise KeyboardInterrupt
        advance(self, trainer)

    monkeypatch.setattr(Schedule, "_advance", count_and_break)
    with pytest.raises(KeyboardInterrupt):
        run_stock(config("angus", "train"), steps=3, **settings)
    assert angus_oct.model_hash(tmp_path) == before
    run_stock(config("angus", "train"), steps=21, **settings)
    assert steps == [2, 3, *range(3, 22)] and read_training_record(tmp_path)["steps"] == 21
    assert not (tmp_path / "checkpoint.pt").exists()


def test_a_fine_tuning_that_only_harms_ends_as_the_shipped_model(dataset, tmp_path, caplog):
    settings = TINY | {"learning_rate": 0.05, "decay": "none", "simulated_share": 0}
    train(dataset, tmp_path, classes=["fluid=1+2"], steps=1, settings=settings)
    assert "Nothing was gained" in caplog.text
    shipped, tuned = angus_oct.Predictor("angus"), angus_oct.Predictor(tmp_path)
    image = shipped.preprocess(dataset.parent / "images" / "patient001.nii.gz")
    before = torch.isin(shipped.infer(image)[0], torch.tensor([shipped.classes[name] for name in ("irf", "srf")]))
    assert ((tuned.infer(image)[0] == 1) != before).sum() < 0.02 * before.sum()


def test_every_unusable_scan_is_named_before_any_map_is_made(dataset, tmp_path):
    folder = shutil.copytree(dataset.parent, tmp_path / "data")
    for patient in (1, 2, 3):
        scan = angus_oct.read_scan(path := folder / "images" / f"patient00{patient}.nii.gz")
        angus_oct.write_volume(path, scan * 0, angus_oct.ScanInfo.of(scan))
    every = r"(?s)3 of the scans.*patient001.*blank.*patient002.*patient003"
    with pytest.raises(InputError, match=every):
        train(folder / dataset.name, tmp_path / "run", classes=["irf"])
    assert not (tmp_path / "run").exists()
    with pytest.raises(InputError, match=every):
        angus_oct.train_anomaly([folder / "images"], tmp_path / "run")


def test_folders_of_pictures_of_which_one_is_graded(dataset, tmp_path):
    rows = ["image,label,patient,graded"]
    for name in ("patient001", "patient002"):
        (tmp_path / name).mkdir()
        for index, mask in enumerate(pixels(dataset.parent / "labels" / f"{name}.nii.gz").T):
            Image.fromarray(np.where(np.arange(mask.shape[1]) < 40, 255, mask).astype(np.uint8)).save(
                tmp_path / name / f"{index}.png"
            )
        rows.append(f"{dataset.parent}/images/{name}.nii.gz,{name},{name},2")
    (tmp_path / "scans.csv").write_text("\n".join(rows))
    settings = {"dataset_dir": tmp_path / "scans.csv", "output_dir": tmp_path / "run", "from_scratch": True, "steps": 1}
    settings |= {"classes": "irf srf ped ignore=255", **TINY}
    with open_workflow(angus_oct.find_bundle("angus"), ["train"], settings) as workflow:
        for item in (workflow.train_dataset[0], workflow.val_dataset[0]):
            assert item["image"].shape == item["label"].shape == (1, *SMALL["shape"][:2], 1)
            assert (item["label"][:, :40] == NOT_GRADED).all() and item["label"][:, 40:].max() <= 4
        workflow.run()
    assert read_training_record(tmp_path / "run")["steps"] == 1
