"""Tries MONAI Label's bundle tasks on simulated scans, without its server. docs/monai-workflows.md has the install.

python benchmarks/monai_label_check.py
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import nibabel
import numpy as np
from monailabel.tasks.infer.bundle import BundleInferTask
from monailabel.tasks.train.bundle import BundleTrainTask

from angus_oct.datasets.labelled import read_dataset
from angus_oct.io import ScanInfo, read_scan, write_scan, write_volume
from angus_oct.pipeline import Predictor, find_bundle, train
from angus_oct.simulate import write_simulated_dataset

CLASSES = ["irf", "srf", "ped"]
ELSEWHERE = (-1, 0, 0, 5, 0, -1, 0, 7, 0, 0, 1, 9)  # turned and moved, as scans from other software are


class AngusTrainTask(BundleTrainTask):
    """Runs the whole chain on the datastore's labels. The stock task knows no patients."""

    def __call__(self, request: dict[str, Any], datastore: Any) -> dict[str, str]:
        run = Path(request["run"])
        run.mkdir(parents=True)
        with (run / "dataset.csv").open("w", newline="") as file:
            # Each image counts as one patient here. Give the real ones wherever a patient has several.
            rows = [(item["image"], item["label"], item["image"]) for item in datastore.datalist()]
            csv.writer(file).writerows([("image", "label", "patient"), *rows])
        train(run / "dataset.csv", run, classes=request["classes"], steps=request["steps"])
        return {"bundle": str(run / "angus")}


def infer(bundle: Path, image: str, folder: Path) -> bool:
    """Whether the stock inference task writes the same image as `angus segment`."""
    written, _ = BundleInferTask(str(bundle), {})({"image": image, "device": "cpu"})
    labels = Predictor(bundle, device="cpu")(read_scan(image))
    write_volume(folder / "expected.nii.gz", labels, ScanInfo.of(labels))
    ours, theirs = nibabel.load(folder / "expected.nii.gz"), nibabel.load(written)
    differing = np.count_nonzero(ours.get_fdata() != theirs.get_fdata())
    same_grid = np.allclose(ours.affine, theirs.affine, atol=1e-6)
    Path(written).unlink()
    print(f"Inference: {int(labels.count_nonzero())} labelled pixels, {differing} differ, same grid: {same_grid}")
    return same_grid and not differing


def main(folder: Path) -> bool:
    dataset = write_simulated_dataset(folder, patients=3, shape=(256, 800, 2), spacing=(0.0117, 0.00195, 0.1), seed=0)
    labelled = read_dataset(dataset, CLASSES).items
    items = [{"image": str(item["image"].path), "label": str(item["label"])} for item in labelled]
    datastore, bundle = SimpleNamespace(datalist=lambda: items), find_bundle("angus")
    scan, image = read_scan(items[0]["image"]), str(folder / "placed.nii.gz")
    write_scan(image, replace(ScanInfo.of(scan), placement=ELSEWHERE).attach(scan))
    agreed = infer(bundle, image, folder)

    try:
        BundleTrainTask(str(bundle), {})({"model": "angus", "max_epochs": 1, "device": "cpu"}, datastore)
        print("Stock training task: finished")
    except (AttributeError, RuntimeError) as error:
        print(f"Stock training task: {error.__cause__ or error}")

    request = {"run": folder / "run", "classes": CLASSES, "steps": 2}
    trained = Path(AngusTrainTask(str(bundle), {})(request, datastore)["bundle"])
    print("AngusTrainTask: finished")
    return infer(trained, image, folder) and agreed


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch)) else 1)
