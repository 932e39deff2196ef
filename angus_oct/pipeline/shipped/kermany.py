"""The real scans that the shipped models learn from, split by patient."""

import csv
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from angus_oct.io import read_scan
from angus_transforms import rescale_bscans

# The values of the published outlines. A hole, traction and the detached vitreous all lie above the retina.
IRF, SRF, UNDER_RPE, SHRM, ABOVE_RETINA = 1, 3, 4, 5, (2, 6, 7)
SURELY_SHRM = 0.5  # of the height of such an outline, from its top
WIDEST = 768  # columns; wider scans have pixels of half the models' width


@dataclass(frozen=True, kw_only=True)
class KermanyScan:
    """A B-scan named `DIAGNOSIS-patient-n`, and its outlines if it has any."""

    path: Path
    outlines_path: Path | None = None

    @property
    def diagnosis(self) -> str:
        return self.path.stem.split("-")[0]

    @property
    def patient(self) -> str:
        return self.path.stem.split("-")[1]

    def image(self) -> torch.Tensor:
        """Rescaled (lateral, axial) pixels at the models' spacing."""
        return _narrowed(rescale_bscans(read_scan(self.path).as_tensor().permute(3, 0, 1, 2), inverted=False)[0, 0])

    def outlines(self) -> torch.Tensor | None:
        if self.outlines_path is None:
            return None
        return _narrowed(torch.from_numpy(np.array(Image.open(self.outlines_path)).T))


def kermany_scans(data: Path, split_file: Path, splits: Collection[str]) -> list[KermanyScan]:
    """The scans of `data/kermany` and `data/kermany-lesions`. A patient that `split_file` does not list is "train"."""
    split_of = {row["patient"]: row["split"] for row in _rows(split_file)}
    outlined = data / "kermany-lesions"
    scans = [
        *(KermanyScan(path=path) for path in sorted(data.glob("kermany/*/*.jpeg"))),
        *(
            KermanyScan(path=outlined / row["image"], outlines_path=outlined / row["label"])
            for row in _rows(outlined / "scans.csv")
        ),
    ]
    return [scan for scan in scans if split_of.get(scan.patient, "train") in splits]


def _rows(path: Path) -> csv.DictReader:
    return csv.DictReader(path.read_text().splitlines())


def _narrowed(pixels: torch.Tensor) -> torch.Tensor:
    return pixels[::2] if len(pixels) > WIDEST else pixels
