"""The training of the shipped `weakand` and `anomaly_maps`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from angus_oct.pipeline.bundles import find_bundle, given, train_bundle
from angus_oct.pipeline.shipped.kermany import KermanyScan

LAYER_STEPS, STUDENT_BSCANS = 1000, 260
# Steps and learning rates. The second round aims at the false alarms that the first has left.
STUDENT_ROUNDS = {"first-student": (2500, 2.5e-3), "anomaly_maps": (2200, 2e-3)}


def train_shipped_maps(scans: Sequence[KermanyScan], run: Path, *, scale: float, device: str | None) -> Path:
    """Train both into `run`, from the shipped weights, and return the folder of `anomaly_maps`. A rerun continues.

    Patients with outlines are left out, so that the maps are new to them when anomaly guidance is tested on them.
    """
    outlined = {scan.patient for scan in scans if scan.outlines_path}
    healthy = [scan.path for scan in scans if scan.patient not in outlined and scan.diagnosis == "NORMAL"]
    others = [scan.path for scan in scans if scan.patient not in outlined and scan.diagnosis != "NORMAL"]

    def train(name: str, folder: str, steps: int, settings: dict[str, Any]) -> Path:
        common = {"dataset_dir": healthy, "steps": max(1, round(steps * scale)), "device": device}
        return train_bundle(name, run / folder, settings=given(common | settings))

    layers = train("weakand", "weakand", LAYER_STEPS, {"simulated_share": 0.25, "augmentation#rotation": 15})
    lessons = {"weakand": layers, "unlabelled_dir": others, "bscans": max(1, round(STUDENT_BSCANS * scale))}
    maps = find_bundle("anomaly_maps")
    for seed, (folder, (steps, rate)) in enumerate(STUDENT_ROUNDS.items()):
        maps = train("anomaly_maps", folder, steps, lessons | {"start_from": maps, "learning_rate": rate, "seed": seed})
    return maps
