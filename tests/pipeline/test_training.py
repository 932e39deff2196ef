import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import angus_oct
from angus_oct import InputError, Predictor, train
from angus_oct.cli import main
from angus_oct.simulate import write_simulated_dataset
from angus_oct.training.checkpoints import Checkpoints
from tests.scans import SMALL, TORCHRUN, pixels, python

TINY = {"batch_size": 2, "crop": [64, 64]}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return write_simulated_dataset(tmp_path_factory.mktemp("patients"), patients=3, seed=1, **SMALL)


def record(bundle):
    return json.loads((bundle / "configs" / "training_record.json").read_text())


def test_the_whole_chain_leaves_bundles_that_run_alone_and_a_rerun_keeps_them(dataset, tmp_path, capsys):
    write_simulated_dataset(tmp_path / "healthy", patients=1, healthy=True, seed=2, **SMALL)
    run = tmp_path / "run"
    command = f"train {dataset} -o {run} --classes srf=2 irf=1 --healthy {tmp_path}/healthy/images --steps 2".split()
    assert main(command) == 0
    assert "Starting from the weights" in capsys.readouterr().err
    weights = {path: path.stat().st_mtime_ns for path in run.glob("*/models/model.pt")}
    assert {path.parts[-3] for path in weights} == {"weakand", "anomaly_maps", "angus"}
    assert list(run.glob("angus/logs/events.*"))

    assert main(command) == 0
    assert weights == {path: path.stat().st_mtime_ns for path in weights}

    assert main([*command[:-1], "3"]) == 0
    assert [path.parts[-3] for path, time in weights.items() if path.stat().st_mtime_ns != time] == ["angus"]

    for name in ("angus", "anomaly_maps"):
        shutil.move(run / name, tmp_path / f"moved-{name}")
    shutil.rmtree(run)
    assert Predictor(tmp_path / "moved-angus").classes == {"srf": 1, "irf": 2, "anomaly": 3}
    scan = dataset.parent / "images" / "patient001.nii.gz"
    assert Predictor(tmp_path / "moved-anomaly_maps")(scan).shape == (2, *SMALL["shape"])


def test_the_baseline_starts_from_scratch_without_the_anomaly_class(dataset, tmp_path, capsys):
    assert main(f"train {dataset} -o {tmp_path} --classes irf --baseline --steps 1".split()) == 0
    assert "from scratch" in capsys.readouterr().err
    assert Predictor(tmp_path).classes == {"irf": 1}


def test_an_interrupted_training_resumes_and_keeps_the_best_weights(dataset, tmp_path, monkeypatch):
    options = {"classes": ["irf"], "baseline": True, "steps": 5, "settings": TINY}
    save, saved = Checkpoints._save, {}

    def save_and_break(self, trainer):
        step = trainer.state.iteration
        self.validator.state.metrics["val_dice"] = 0.9 if step == 2 else 0.1
        assert step not in saved
        saved[step] = self.network.head.weight.detach().cpu().clone()
        save(self, trainer)
        if step == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "_save", save_and_break)
    with pytest.raises(KeyboardInterrupt):
        train(dataset, tmp_path, **options)
    with pytest.raises(InputError, match="no finished"):
        angus_oct.find_bundle("angus", tmp_path)
    train(dataset, tmp_path, **options)
    assert list(saved) == [1, 2, 3, 4, 5]
    assert record(tmp_path / "angus")["selected_step"] == 2
    assert torch.equal(Predictor(tmp_path, device="cpu").network.head.weight, saved[2])


def test_a_model_trained_otherwise_is_never_overwritten(dataset, tmp_path):
    train(dataset, tmp_path, classes=["irf"], baseline=True, steps=1, settings=TINY)
    with pytest.raises(InputError, match=r"other .*seed, steps"):
        train(dataset, tmp_path, classes=["irf"], baseline=True, steps=2, seed=1, settings=TINY)


def test_no_patient_is_in_two_splits(dataset, tmp_path):
    train(dataset, tmp_path, classes=["irf"], baseline=True, steps=1, fold="1/3", settings=TINY)
    splits = [record(tmp_path / "angus")[role] for role in ("train", "validate", "test")]
    assert all(splits) and len({scan["patient"] for split in splits for scan in split}) == 3


def test_maps_of_another_model_are_merged_and_a_missing_one_is_an_error(dataset, tmp_path):
    (tmp_path / "maps").mkdir()
    options = {"classes": ["irf"], "anomaly_maps": tmp_path / "maps", "steps": 1, "settings": TINY}
    with pytest.raises(InputError, match="has no anomaly map"):
        train(dataset, tmp_path / "run", **options)
    page = Image.new("L", SMALL["shape"][:2], 0)
    page.paste(255, (20, 100, 220, 200))
    for patient in (1, 2, 3):
        page.save(tmp_path / "maps" / f"patient00{patient}.tif", save_all=True, append_images=[page])
    settings = {"dataset_dir": dataset, "classes": ["irf"], "anomaly_dir": tmp_path / "maps"}
    with angus_oct.pipeline.bundles.open_workflow(angus_oct.find_bundle("angus"), ["train"], settings) as workflow:
        item = workflow.train_dataset[0]
    lesions = pixels(dataset.parent / "labels" / f"{item['name']}.nii.gz")
    marked = np.asarray(page).T[..., None] > 0
    assert (item["label"][0].cpu().numpy() == np.where(lesions == 1, 1, 2 * marked)).all()


def test_a_map_of_a_changed_scan_is_refused(dataset, tmp_path):
    scan = shutil.copy(dataset.parent / "images" / "patient001.nii.gz", tmp_path)
    assert main(["anomaly", str(scan), "-o", str(tmp_path / "maps")]) == 0
    shutil.copy(dataset.parent / "images" / "patient002.nii.gz", scan)
    with pytest.raises(InputError, match="another scan"):
        angus_oct.results.maps.find_maps(tmp_path / "maps", angus_oct.find_scans(scan), kind="anomaly")


def test_own_layer_maps_replace_the_graph_search(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("angus_oct.surfaces.find_layers.find_surfaces", None)
    images, layers = dataset.parent / "images", dataset.parent / "layers"
    assert main(f"train-anomaly {images} -o {tmp_path} --layers {layers} --steps 1".split()) == 0
    assert record(tmp_path / "anomaly_maps")["threshold"] > 0


def test_two_processes_train_one_model(dataset, tmp_path):
    (tmp_path / "both.py").write_text(
        "import os, sys, torch, angus_oct\n"
        "save = angus_oct.Checkpoints._save\n"
        "def tell(self, trainer):\n"
        "    state = {'batch': trainer.state.batch['image'], 'weight': self.network.head.weight}\n"
        "    torch.save(state, f'{os.environ[\"RANK\"]}.pt')\n"
        "    save(self, trainer)\n"
        "angus_oct.Checkpoints._save = tell\n"
        f"angus_oct.train(sys.argv[1], 'run', classes=['irf'], steps=2, device='cpu', settings={TINY})\n"
    )
    python(*TORCHRUN, "both.py", dataset, cwd=tmp_path)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert not torch.equal(first["batch"], second["batch"]) and torch.equal(first["weight"], second["weight"])
    assert record(tmp_path / "run" / "angus")["steps"] == 2
    assert Predictor(tmp_path / "run").classes == {"irf": 1, "anomaly": 2}


def test_a_runs_own_config_starts_from_its_own_weights(dataset, tmp_path):
    train(dataset, tmp_path, classes=["irf"], steps=1, fold="1/3", settings=TINY)
    with angus_oct.pipeline.bundles.open_workflow(tmp_path / "angus", ["train"], {"fold": "2/3"}) as workflow:
        assert workflow.parser.get_parsed_content("start_from") == str(tmp_path / "angus")

    maps = {path: path.read_bytes() for path in tmp_path.glob("maps/*/anomaly.nii.gz")}
    with pytest.raises(InputError, match="other anomaly_bundle"):
        train(dataset, tmp_path, classes=["irf"], steps=1, fold="1/3", method="dcae", settings=TINY)
    assert maps and all(path.read_bytes() == content for path, content in maps.items())


def test_evaluation_does_not_overwrite_the_list_of_scans(dataset, tmp_path):
    folder = shutil.copytree(dataset.parent, tmp_path / "data")
    listing = (folder / dataset.name).rename(folder / "scans.csv")
    assert main(f"evaluate {listing} -o {folder} --classes irf srf ped".split()) == 1
    assert listing.read_bytes() == dataset.read_bytes()


@pytest.mark.parametrize(("header", "kept"), [("visit,notes", True), ("baseline_name,name,group", False)])
def test_evaluation_removes_only_its_own_outdated_comparison(dataset, tmp_path, header, kept):
    (tmp_path / "comparison.csv").write_text(header)
    assert main(f"evaluate {dataset} -o {tmp_path} --classes irf srf ped".split()) == 0
    assert (tmp_path / "comparison.csv").exists() == kept
