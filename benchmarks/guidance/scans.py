"""The B-scans of the test, read and mapped once, and their patient folds."""

import csv
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from angus_oct import Predictor
from angus_oct.datasets.labelled import read_dataset
from angus_oct.datasets.splits import split_dataset
from angus_oct.io import read_scan
from angus_oct.pipeline.shipped.kermany import IRF, SHRM, UNDER_RPE
from angus_oct.simulate import LESION_NAMES, simulate_bscans
from angus_transforms import rescale_bscans
from benchmarks.accuracy.bench import SPLIT, read_labels

TARGETS = {"ped": UNDER_RPE, "irf": IRF, "shrm": SHRM}
SHRINK = 2  # the networks see the B-scans at half of the models' resolution
SIMULATED, SIMULATED_AT_ONCE = 200, 8

Scan = dict[str, Any]


class Scans:
    """Each scan has a small "image" and its 0/1 maps, and "outlines" with Kermany's values on its own grid."""

    def __init__(self, data: Path, output: Path) -> None:
        table, self.output = data / "kermany-lesions" / "scans.csv", output
        self.dataset = read_dataset(table, [f"{name}={value}" for name, value in TARGETS.items()])
        rows = csv.DictReader(SPLIT.read_text().splitlines())
        self.never_trained = {row["patient"] for row in rows if row["split"] == "test"}
        self._read: dict[str, dict[str, Scan]] = {}

    def real_split(self, target: str, *, fold: int, folds: int, seed: int, share: float) -> dict[str, list[Scan]]:
        """The project's test patients are dealt out to the folds' test sets, and are in no other."""
        label = list(TARGETS).index(target) + 1
        items = [
            item | {"label_values": {TARGETS[target]: label}}
            for item in self.dataset.items
            if item["patient"] not in self.never_trained
        ]
        dataset = replace(self.dataset, items=items)
        split = split_dataset(dataset, fold=f"{fold + 1}/{folds}", seed=seed, patient_share=share)
        dealt = sorted({item["patient"] for item in self.dataset.items} & self.never_trained)[fold::folds]
        split["test"] += [item for item in self.dataset.items if item["patient"] in dealt]
        scans = self._stored("real", self._real)
        return {role: [scans[item["name"]] for item in items] for role, items in split.items()}

    def simulated_split(self, *, fold: int, folds: int) -> dict[str, list[Scan]]:
        scans = list(self._stored("simulated", self._simulated).values())
        train = [scan for index, scan in enumerate(scans) if index % folds != fold]
        return {"train": train, "validate": scans[fold::folds], "test": []}

    def _stored(self, name: str, make: Callable[[Predictor], list[Scan]]) -> dict[str, Scan]:
        path = self.output / f"{name}.pt"
        if not path.exists():
            self.output.mkdir(parents=True, exist_ok=True)
            torch.save({scan["name"]: scan for scan in make(Predictor("anomaly_maps"))}, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
        if name not in self._read:
            self._read[name] = torch.load(path)
        return self._read[name]

    def _real(self, maps: Predictor) -> list[Scan]:
        scans = []
        for item in self.dataset.items:
            image = maps.preprocess(scan := read_scan(item["image"])).as_tensor()
            outlines = read_labels(Path(item["label"]), scan)[0, ..., 0]
            scans.append(_scan(item["name"], item["patient"], image[0, ..., 0], outlines, maps))
        return scans

    def _simulated(self, maps: Predictor) -> list[Scan]:
        """The "ideal" map is every lesion that the simulator drew, of any kind."""
        under_rpe = torch.tensor([LESION_NAMES.index(name) + 1 for name in ("ped", "drusen")])
        scans = []
        for seed in range(SIMULATED // SIMULATED_AT_ONCE):
            eyes = simulate_bscans(SIMULATED_AT_ONCE, seed=3_000_000 + seed)
            for index, (image, lesions) in enumerate(zip(rescale_bscans(eyes.image), eyes.lesions, strict=True)):
                name, outlines = f"{seed}-{index}", UNDER_RPE * torch.isin(lesions[0], under_rpe).byte()
                scan = _scan(name, name, image[0], outlines, maps)
                scans.append(scan | {"ideal": shrunk(lesions[0] > 0, scan["image"].shape) > 0.5})
        return scans


def shrunk(pixels: Tensor, size: tuple[int, ...]) -> Tensor:
    return F.interpolate(pixels[None, None].float(), size, mode="area")[0, 0]


def _scan(name: str, patient: str, image: Tensor, outlines: Tensor, maps: Predictor) -> Scan:
    size = tuple(side // SHRINK for side in image.shape)
    anomaly = maps.infer(image[None, :, :, None].to(maps.device))[0, ..., 0].cpu()
    found = {"image": shrunk(image, size), "anomaly": shrunk(anomaly, size) > 0.5}
    return {"name": name, "patient": patient, "outlines": outlines.contiguous(), **found}
