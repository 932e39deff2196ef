"""Every door runs the model that `inference.json` defines."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import angus_oct
from angus_oct import InputError, Predictor
from angus_oct.cli import main
from tests.bundles.test_configs import config, run_stock
from tests.scans import pixels, write_small_scan


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return write_small_scan(tmp_path_factory.mktemp("scans") / "eye.nii.gz")


def copy_of(name, folder, **edits):
    bundle = shutil.copytree(angus_oct.shipped_bundle(name), folder)
    path = Path(bundle, "configs", "inference.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | edits))
    return Path(bundle)


@pytest.mark.parametrize(("bundle", "command"), [("angus", "segment"), ("anomaly_maps", "anomaly")])
def test_stock_monai_writes_the_commands_files_and_finishes_after_a_failure(bundle, command, scan, tmp_path):
    scans = shutil.copytree(scan.parent, tmp_path / "scans")
    (scans / "broken.nii.gz").write_text("no scan")
    assert main([command, str(scans), "-o", str(tmp_path / "command")]) == 1
    with pytest.raises(InputError, match=r"1 of the scans failed.*broken"):
        run_stock(config(bundle, "inference"), dataset_dir=str(scans), output_dir=str(tmp_path / "stock"))

    ours, stock = ({path.name: path for path in (tmp_path / out).rglob("*.*")} for out in ("command", "stock"))
    assert ours.keys() == stock.keys() >= {"report.html", "measurements.json", "summary.csv"}
    for name in ("measurements.json", "summary.csv", "report.html"):
        assert ours[name].read_bytes() == stock[name].read_bytes()
    for name, volume in Predictor(bundle).named_outputs(scan).items():
        if torch.is_tensor(volume):
            assert volume.any() and (pixels(stock[f"{name}.nii.gz"]) == volume[0].numpy()).all()


def two_channels(network, bscans):
    labels = angus_oct.predict_labels(network, bscans)
    return torch.cat([labels, torch.full_like(labels, 51)], 1)


def whole_retina_is_the_first_class(data):
    inside = (data["layers"] if "layers" in data else data["retina"]) > 0
    return data | {"pred": inside.byte(), "review_score": float(data["doubt"].max()) / 255}


def test_a_step_on_the_networks_grid_reaches_the_files_the_measurements_and_the_scores(tmp_path):
    bundle = copy_of("angus", tmp_path / "model", model_spacing=[0.0234, 0.0078])
    path, here = bundle / "configs" / "inference.json", "tests.bundles.test_one_answer"
    edited = json.loads(path.read_bytes())
    steps = edited["postprocessing"]["transforms"]
    edited["imports"].append(f"$import {here} as own")
    edited["inferer"]["predict"], edited["job"]["findings"] = "$own.two_channels", ["review_score"]
    edited["postprocessing"]["transforms"] = [
        {"_target_": "angus_oct.parts.SplitOutputsd", "outputs": "@outputs", "extras": {"doubt": "uint8"}},
        next(step for step in steps if step["_target_"].endswith("AddOutputsd")),
        "$own.whole_retina_is_the_first_class",
        *steps[[step["_target_"].endswith("ResampleLiked") for step in steps].index(True) :],
    ]
    path.write_text(json.dumps(edited))

    scan, first = write_small_scan(tmp_path / "eye.nii.gz"), next(iter(edited["labels"]))
    assert main(["segment", str(scan), "-o", str(tmp_path / "out"), "--model", str(bundle)]) == 0
    result = tmp_path / "out" / "eye"
    assert pixels(result / "labels.nii.gz").any() and not list(result.glob("doubt*"))
    assert (pixels(result / "labels.nii.gz") == pixels(result / "retina.nii.gz")).mean() > 0.995
    assert json.loads((result / "measurements.json").read_bytes())["review_score"] == 0.2

    shutil.copy(result / "labels.nii.gz", tmp_path / "truth.nii.gz")
    (tmp_path / "set.csv").write_text("image,label,patient\neye.nii.gz,truth.nii.gz,a\n")
    assert main(f"evaluate {tmp_path}/set.csv -o {tmp_path}/scores --model {bundle} --classes {first}".split()) == 0
    assert f"{first},pooled_dice,1" in (tmp_path / "scores" / "metrics.csv").read_text()


@pytest.mark.parametrize(
    ("bundle", "override", "changes"),
    [
        ("angus", {"inferer#band": False}, True),
        ("angus", {"model_spacing": [0.02, 0.004]}, True),
        ("angus", {"retina_model#overrides": {"inferer#band": False}}, True),
        ("anomaly_maps", {"network_def#threshold": 0.5}, True),
        ("angus", {"spacing": [0.01, 0.004], "laterality": "L", "output_dir": "a", "grid_centre": "scan"}, False),
    ],
)
def test_the_hash_follows_the_overrides_that_change_the_model(bundle, override, changes):
    assert (Predictor(bundle, overrides=override).model_hash != Predictor(bundle).model_hash) == changes


def test_the_hash_follows_the_runs_retina_and_no_folder(tmp_path):
    shipped = Predictor("angus").model_hash
    assert Predictor(copy_of("angus", tmp_path / "angus", dataset_dir="scans", dicom=True)).model_hash == shipped
    copy_of("retina", tmp_path / "retina", multiple=128)
    assert Predictor(tmp_path).model_hash == Predictor(tmp_path / "angus").model_hash != shipped


def test_a_retina_model_with_layers_gives_them_and_the_retina(scan, tmp_path):
    job = angus_oct.SegmentJob(retina_bundle=angus_oct.shipped_bundle("weakand"))
    assert not angus_oct.run_cohort(angus_oct.find_scans(scan), tmp_path, job)
    layers, retina = (pixels(tmp_path / "eye" / f"{name}.nii.gz") for name in ("layers", "retina"))
    assert layers.max() == 10 and (retina == (layers > 0)).all()
