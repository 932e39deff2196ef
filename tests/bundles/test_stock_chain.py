"""The manual's `monai.bundle run` commands, as separate processes in another folder, on three vendors."""

import json
import re
import shlex
from pathlib import Path

import pytest

import angus_oct
from angus_oct.cli import main
from angus_oct.simulate import write_simulated_dataset
from tests.scans import SMALL, pixels, python

MANUAL = Path(__file__).parents[2] / "docs" / "training.md"
VENDORS = {"Spectralis": (496, 0.0039), "Cirrus": (1024, 0.00196), "Topcon": (650, 0.0035)}
STOCK = ("-m", "monai.bundle", "run", "--config_file")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chain")
    write_simulated_dataset(folder / "healthy", patients=1, healthy=True, seed=9, **SMALL)
    (folder / "healthy" / "images").rename(folder / "HEALTHY")
    for index, (vendor, (rows, axial_mm)) in enumerate(VENDORS.items()):
        scans = folder / "DATASET" / f"RETOUCH-TrainingSet-{vendor}"
        grid = {"shape": (256, rows, 2), "spacing": (0.0117, axial_mm, 0.1)}
        write_simulated_dataset(scans, patients=2, vendor=vendor.lower(), layout="retouch", seed=index, **grid)
        for number, patient in enumerate(sorted(scans.iterdir())):
            patient.rename(scans / f"TRAIN{10 * (index + 1) + number:03}")

    (script,) = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    for line in script.replace("\\\n", "").replace("$BUNDLES", angus_oct.shipped_bundle("")).splitlines():
        if line.startswith("python "):
            brief = ["--steps", "2"] if "/configs/train" in line else []
            python(*shlex.split(line)[1:], *brief, cwd=folder)
    return folder


def assert_same_images(first, second, name):
    images = sorted(first.glob(f"*/{name}.nii.gz"))
    assert images and any(pixels(path).any() for path in images)
    for path in images:
        assert (pixels(path) == pixels(second / path.relative_to(first))).all()


def test_every_vendor_gets_results_on_its_own_grid(folder):
    depths = sorted(pixels(path).shape[1] for path in folder.glob("results/*/labels.nii.gz"))
    assert depths == [496, 496, 650, 650, 1024, 1024]
    assert (folder / "scores" / "metrics.json").exists()


def test_the_command_line_gives_the_same_labels_and_volumes(folder):
    assert main(f"segment {folder}/DATASET -o {folder}/cli --model {folder}/run".split()) == 0
    assert_same_images(folder / "results", folder / "cli", "labels")
    stock, cli = (json.loads((folder / out / "TRAIN020/measurements.json").read_text()) for out in ("results", "cli"))
    assert stock["classes"]["irf"]["volume_nl"] == cli["classes"]["irf"]["volume_nl"] is not None


def test_the_command_line_gives_the_same_maps(folder):
    assert main(f"anomaly {folder}/DATASET -o {folder}/cli-maps --model {folder}/run".split()) == 0
    assert_same_images(folder / "maps", folder / "cli-maps", "anomaly")
    assert_same_images(folder / "maps", folder / "cli-maps", "score")


@pytest.mark.parametrize("bundle", ["weakand", "retina"])
def test_the_layer_bundles_give_the_predictors_labels(folder, bundle):
    if bundle == "retina":
        training = ("--dataset_dir", "HEALTHY", "--output_dir", "run/retina", "--steps", 1)
        python(*STOCK, Path(angus_oct.shipped_bundle(bundle), "configs/train.json"), *training, cwd=folder)
    python(
        *STOCK, f"run/{bundle}/configs/inference.json", "--dataset_dir", "HEALTHY", "--output_dir", bundle, cwd=folder
    )
    expected = angus_oct.Predictor(folder / "run" / bundle)(folder / "HEALTHY" / "patient001.nii.gz")[0].numpy()
    assert expected.any() and (pixels(folder / bundle / "patient001" / "layers.nii.gz") == expected).all()
