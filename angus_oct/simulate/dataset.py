"""Simulated patients as a labelled dataset on disk."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from angus_oct.errors import InputError
from angus_oct.io import ScanInfo, write_scan, write_volume
from angus_oct.simulate.diseases import LESION_NAMES
from angus_oct.simulate.volume import SimulatedVolume, simulate_volume

FLUIDS = LESION_NAMES[:3]


def write_simulated_dataset(
    folder: str | Path,
    *,
    patients: int,
    vendor: str = "spectralis",
    shape: tuple[int, int, int] | None = None,
    spacing: tuple[float, float, float] | None = None,
    disease: str = "mixed",
    classes: Sequence[str] = FLUIDS,
    layout: Literal["csv", "retouch"] = "csv",
    healthy: bool = False,
    seed: int,
    device: str | torch.device = "cpu",
) -> Path:
    """Write one volume for each patient, right and left eyes in turn, and return the path to give as a dataset.

    The "csv" layout is `dataset.csv` with NIfTI files in `images/`, `labels/` and `layers/`. The "retouch" layout is
    `TRAINnnn/{oct,reference}.mhd`.

    Args:
        classes: the lesions that the labels hold, as values from 1.
        healthy: short for `disease="healthy"`.
    """
    folder = Path(folder)
    if patients < 1:
        raise InputError(f"A dataset needs at least one patient, not {patients}.")
    if layout not in ("csv", "retouch"):
        raise InputError(f"Unknown layout {layout!r}. Choose from csv, retouch.")
    if not set(classes) <= set(LESION_NAMES) or len(set(classes)) < len(classes):
        raise InputError(f"Cannot label {', '.join(classes)}. Choose from {', '.join(LESION_NAMES)}, each once.")
    if layout == "retouch" and tuple(classes) != FLUIDS:
        raise InputError(f"The labels of a RETOUCH folder are always {', '.join(FLUIDS)}.")
    first = folder / ("dataset.csv" if layout == "csv" else "TRAIN001")
    if first.exists():
        raise InputError(f"{first} already exists. Choose another folder, so that no dataset is overwritten.")

    rows = []
    for index in range(patients):
        volume = simulate_volume(
            seed=seed * 100_000 + index,
            vendor=vendor,
            shape=shape,
            spacing=spacing,
            disease="healthy" if healthy else disease,
            laterality="L" if index % 2 else "R",
            device=device,
        )
        lesions = volume.lesions.as_tensor()
        labels = torch.zeros_like(lesions)
        for value, name in enumerate(classes, 1):
            labels.masked_fill_(lesions == LESION_NAMES.index(name) + 1, value)
        if layout == "retouch":
            _write_retouch(folder / f"TRAIN{index + 1:03}", volume, labels)
        else:
            rows.append(_write_nifti(folder, f"patient{index + 1:03}", volume, labels))
    if layout == "retouch":
        return folder
    with (folder / "dataset.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "label", "patient"), *rows])
    return folder / "dataset.csv"


def _write_retouch(folder: Path, volume: SimulatedVolume, labels: Tensor) -> None:
    write_scan(folder / "oct.mhd", volume.scan)
    write_scan(folder / "reference.mhd", ScanInfo.of(volume.scan).attach(labels))


def _write_nifti(folder: Path, patient: str, volume: SimulatedVolume, labels: Tensor) -> tuple[str, str, str]:
    """Returns the patient's row of the list."""
    for kind, pixels in (("images", volume.scan), ("labels", labels), ("layers", volume.layers)):
        write_volume(folder / kind / f"{patient}.nii.gz", pixels, ScanInfo.of(volume.scan))
    return f"images/{patient}.nii.gz", f"labels/{patient}.nii.gz", patient
