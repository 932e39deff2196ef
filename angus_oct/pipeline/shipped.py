"""Trains the shipped WeakAnD, retina and ANGUS models from the simulator and the Kermany scans.

python -m angus_oct.pipeline.shipped KERMANY RUN
"""

import logging
from pathlib import Path
from typing import Any

import fire
import torch

from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_scan, write_volume
from angus_oct.pipeline.bundles import train_bundle
from angus_oct.pipeline.cohort import run_cohort
from angus_oct.pipeline.jobs import AnomalyJob
from angus_oct.pipeline.predictor import Predictor
from angus_oct.results.summary import write_csv
from angus_oct.runtime.devices import select_device
from angus_oct.simulate import simulate_bscans

STEPS = {"retina": 2500, "weakand": 2500, "teacher": 6000, "angus": 2000}

# Kermany's scans carry a diagnosis and no mask. A model's label is kept only where the diagnosis allows the lesion.
POSSIBLE_LESIONS = {"NORMAL": (), "DME": ("irf", "srf"), "CNV": ("irf", "srf", "ped"), "DRUSEN": ("ped",)}
VALIDATION_BSCANS = 128


def train_shipped(kermany: str, run: str, *, scale: float = 1.0, device: str | None = None) -> None:
    """Train all four models into `run`. `scale` multiplies the steps."""
    folder, normal = Path(run), _files(kermany, "NORMAL")

    def train(bundle: str, stage: str, **settings: Any) -> Path:
        settings |= {"steps": max(1, round(STEPS[stage] * scale)), "device": device}
        return train_bundle(bundle, folder / stage, overlays=["simulated"], settings=settings)

    parts = {
        "retina_bundle": train("retina", "retina", dataset_dir=normal),
        "weakand": train("weakand", "weakand", dataset_dir=normal),
    }
    train_bundle("anomaly_maps", folder / "anomaly_maps", settings={"dataset_dir": normal, "device": device, **parts})
    run_cohort(
        find_scans(_files(kermany, "*")), folder / "maps", AnomalyJob(model=folder, device=device, map_only=True)
    )

    guidance = {"anomaly_dir": folder / "maps", "anomaly_bundle": folder / "anomaly_maps"}
    teacher = train("angus", "teacher", dataset_dir=write_dataset(kermany, folder / "normal", None), **guidance)
    dataset = write_dataset(kermany, folder / "model-labelled", Predictor(teacher, device=device))
    train("angus", "angus", dataset_dir=dataset, start_from=teacher, **guidance)


def write_dataset(kermany: str, folder: Path, teacher: Predictor | None) -> Path:
    """Kermany scans to train on and simulated ones to validate on. Without a teacher, only the normal scans."""
    listing = folder / "dataset.csv"
    if listing.exists():
        return listing
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for diagnosis in POSSIBLE_LESIONS if teacher else ["NORMAL"]:
        for source in find_scans(_files(kermany, diagnosis)):
            scan = read_scan(source)
            labels = torch.zeros(scan.shape, dtype=torch.uint8)
            if teacher:
                found = teacher(scan).as_tensor()
                for lesion in POSSIBLE_LESIONS[diagnosis]:
                    labels[found == teacher.classes[lesion]] = teacher.classes[lesion]
            write_volume(folder / f"{source.name}.nii.gz", labels, ScanInfo.of(scan))
            patient = source.name.split("-")[1]
            rows.append((Path(source.path).resolve(), f"{source.name}.nii.gz", patient, "train"))

    simulated = simulate_bscans(VALIDATION_BSCANS, seed=0, device=select_device())
    fluids = simulated.lesions * (simulated.lesions <= 3)
    for name, pixels in {"simulated": (simulated.image * 255).round().byte(), "simulated-labels": fluids}.items():
        write_volume(folder / f"{name}.nii.gz", pixels.cpu().permute(1, 2, 3, 0), ScanInfo())
    rows.append((Path("simulated.nii.gz"), "simulated-labels.nii.gz", "simulated", "validate"))
    write_csv(listing, [dict(zip(("image", "label", "patient", "split"), row, strict=True)) for row in rows])
    return listing


def _files(kermany: str, diagnosis: str) -> list[Path]:
    return sorted(Path(kermany).glob(f"{diagnosis}/*.jpeg"))


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("angus_oct").setLevel(logging.INFO)
    fire.Fire(train_shipped)
