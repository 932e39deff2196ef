import json
import re
import shutil
import sys
from pathlib import Path

import monai.bundle
import numpy as np
import pytest
import torch
from monai.data import load_net_with_metadata

import angus_oct
from angus_oct.cli import main
from angus_oct.datasets.masks import read_mask
from angus_oct.inference.inferers import BScanInferer
from angus_oct.io import ScanInfo, read_scan
from angus_oct.pipeline import Predictor, find_bundle, train, train_bundle
from angus_oct.pipeline.export import export_model
from tests.integrations.conftest import QUICK

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

BACKBONES = list(json.loads((find_bundle("angus") / "configs" / "train.json").read_bytes())["backbones"])


class OnnxNetwork(torch.nn.Module):
    def __init__(self, path):
        super().__init__()
        self.path = path

    def forward(self, image):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        (logits,) = onnxruntime.InferenceSession(self.path, options).run(["pred"], {"image": image.numpy()})
        return torch.from_numpy(logits)


def portable_networks(bundle):
    return [torch.jit.load(bundle / "models" / "model.ts"), OnnxNetwork(bundle / "models" / "model.onnx")]


def assert_same_logits(bundle, *, like):
    predictor = Predictor(like, device="cpu")
    whole = BScanInferer(multiple=predictor.inferer.multiple, band=False)
    for shape in [(1, 1, 64, 192), (3, 1, 171, 70)]:
        bscans = torch.rand(shape, generator=torch.Generator().manual_seed(0))
        expected = whole(bscans.permute(1, 2, 3, 0)[None], predictor.network)[0].permute(3, 0, 1, 2)
        for network in portable_networks(bundle):
            torch.testing.assert_close(network(bscans), expected, rtol=0, atol=1e-4 * float(expected.abs().max()))


def assert_same_labels(bundle, scan, *, like):
    predictor = Predictor(like, device="cpu", overrides={"precision": "exact"})
    expected = predictor(scan)
    for predictor.network in portable_networks(bundle):
        assert (predictor(scan) != expected).sum() <= 3  # ties between two classes
    return expected


def train_briefly(dataset, run, *, backbone="unet", settings=None):
    settings = QUICK | (settings or {})
    return train(dataset, run, classes=["fluid=1+2"], baseline=True, backbone=backbone, steps=1, settings=settings)


@pytest.fixture(scope="module")
def shipped_export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    assert main(["export", "-o", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def own_run(dataset):
    run = train_briefly(dataset, dataset.parent / "run")
    (run / "angus" / "configs" / "mine.json").write_text(json.dumps({"dataset_dir": str(dataset)}))
    return run


@pytest.fixture(scope="module")
def own_export(own_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    assert main(["export", "--model", str(own_run), "-o", str(folder)]) == 0
    return folder


def test_the_shipped_networks_give_the_predictors_labels(shipped_export, scan):
    assert_same_logits(shipped_export / "angus", like="angus")
    assert_same_logits(shipped_export / "retina", like="retina")
    assert len(assert_same_labels(shipped_export / "angus", scan, like="angus").unique()) > 1


def test_they_do_so_on_real_bscans(shipped_export, real_data):
    volume = read_scan(real_data / "duke-dme" / "volume_s01")
    assert assert_same_labels(shipped_export / "angus", ScanInfo().attach(volume[..., 29:32]), like="angus").any()


@pytest.mark.parametrize("backbone", BACKBONES)
def test_every_backbone_is_exported_for_any_size(backbone, dataset, scan, tmp_path):
    run = train_briefly(dataset, tmp_path / "run", backbone=backbone)
    bundle, _ = export_model(tmp_path / "export", model=run)
    assert_same_logits(bundle, like=run)
    assert_same_labels(bundle, scan, like=run)


def test_an_export_segments_and_measures_as_its_run_does(own_run, own_export, scan, scan_file, tmp_path):
    for name, model in {"run": own_run, "export": own_export}.items():
        assert main(["segment", str(scan_file), "-o", str(tmp_path / name), "--model", str(model)]) == 0
    results = [tmp_path / name / "eye" for name in ("run", "export")]
    assert torch.equal(*(read_mask(folder / "labels.nii.gz", like=scan) for folder in results))
    assert len({(folder / "measurements.json").read_text() for folder in results}) == 1


def test_nothing_of_the_training_site_is_exported(own_run, own_export):
    assert "Musterfrau" in (own_run / "angus" / "configs" / "train.json").read_text()
    files = [path for path in own_export.rglob("*") if path.is_file()]
    assert not [path for path in files if re.search("training_record|mine|tfevents", path.name)]
    for private in ("Musterfrau", str(own_export), str(Path(angus_oct.__file__).parent), sys.prefix + "/lib"):
        assert not [path for path in files if private.encode() in path.read_bytes()], private


def test_paths_written_into_the_inference_config_stay_behind(own_run, tmp_path):
    config = shutil.copytree(own_run / "angus", tmp_path / "renamed") / "configs" / "inference.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"dataset_dir": "Musterfrau"}))
    bundle, _ = export_model(tmp_path / "export", model=tmp_path / "renamed")
    assert Predictor(bundle).model_hash == Predictor(own_run).model_hash


def test_another_site_can_train_the_same_network(own_export, dataset, tmp_path):
    config = str(own_export / "angus" / "configs" / "train.json")
    monai.bundle.run(config_file=config, dataset_dir=str(dataset), output_dir=str(tmp_path), steps=1, **QUICK)
    assert Predictor(tmp_path).classes == {"fluid": 1}


def test_a_network_of_the_users_own_is_exported(dataset, tmp_path):
    unet = {"_target_": "UNet", "spatial_dims": 2, "in_channels": 1, "out_channels": 2, "strides": [2]}
    network = {"network_def": unet | {"channels": "@widths"}, "widths": [4, 8]}
    bundle, _ = export_model(tmp_path / "export", model=train_briefly(dataset, tmp_path / "run", settings=network))
    assert_same_logits(bundle, like=tmp_path / "run")
    assert json.loads((bundle / "configs" / "train.json").read_bytes()).items() >= network.items()


def test_a_network_that_cannot_be_scripted_is_named(tmp_path, monkeypatch, capsys):
    class Unscriptable(torch.nn.Module):
        def forward(self, *images):
            return images[0]

    monkeypatch.setattr("angus_oct.pipeline.portable.folded", lambda network: Unscriptable())
    assert main(["export", "-o", str(tmp_path)]) == 1
    assert "TorchScript cannot compile" in capsys.readouterr().err


def test_a_runs_own_retina_model_goes_with_it(own_run, scan_file, tmp_path):
    run = shutil.copytree(own_run, tmp_path / "run")
    settings = QUICK | {"dataset_dir": scan_file, "steps": 1, "simulated_share": 0.0}
    trained = train_bundle("retina", run / "retina", settings=settings)
    _, retina = export_model(tmp_path / "export", model=run)
    assert Predictor(retina).model_hash == Predictor(trained).model_hash != Predictor("retina").model_hash


def test_the_networks_describe_themselves(own_export):
    models = own_export / "angus" / "models"
    _, metadata, configs = load_net_with_metadata(models / "model.ts", more_extra_files=["inference.json"])
    assert metadata["network_data_format"]["outputs"]["pred"]["channel_def"] == {"0": "background", "1": "fluid"}
    assert json.loads(configs["inference.json"])["labels"] == {"fluid": 1}
    model = onnx.load(models / "model.onnx")
    onnx.checker.check_model(model)
    properties = {entry.key: entry.value for entry in model.metadata_props}
    assert properties["model"] == Predictor(own_export).model_hash
    assert json.loads(properties["channels"]) == {"0": "background", "1": "fluid"}


def test_the_guides_example_finds_the_same_lesions(shipped_export, monkeypatch):
    scan = angus_oct.simulate_volume(seed=1, shape=(512, 496, 1)).scan
    example = {}
    monkeypatch.chdir(shipped_export / "angus")
    exec(re.search("```python(.*?)```", Path("docs/portable.md").read_text("utf-8"), re.DOTALL)[1], example)
    found, expected = example["segment"](scan.numpy()[0, ..., 0].T).T, Predictor("angus")(scan).numpy()[0, ..., 0]
    assert np.mean(found[expected > 0] == expected[expected > 0]) > 0.9


def test_a_rerun_succeeds_and_no_other_model_is_overwritten(own_run, own_export, capsys):
    before = {path: path.read_bytes() for path in [*own_export.rglob("*.pt"), *own_run.rglob("*.pt")]}
    assert main(["export", "--model", str(own_run), "-o", str(own_export)]) == 0
    assert main(["export", "-o", str(own_export)]) == 1
    assert main(["export", "--model", str(own_run), "-o", str(own_run)]) == 1
    assert capsys.readouterr().err.count("is not an export of this model") == 2
    assert before == {path: path.read_bytes() for path in [*own_export.rglob("*.pt"), *own_run.rglob("*.pt")]}


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def fail(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(onnx, "save", fail)
    assert main(["export", "-o", str(tmp_path)]) == 1
    assert not list(tmp_path.iterdir())


def test_a_folder_without_a_model_is_named(tmp_path, capsys):
    assert main(["export", "--model", str(tmp_path), "-o", str(tmp_path / "export")]) == 1
    assert f"{tmp_path} holds no finished 'angus' bundle" in capsys.readouterr().err
