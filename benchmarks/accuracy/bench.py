"""The models, the real scans, and the counting that the parts share."""

import csv
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from PIL import Image, ImageColor
from skimage.segmentation import find_boundaries
from torch import Tensor

from angus_oct import Predictor
from angus_oct.io import ScanInfo, read_scan
from angus_oct.pipeline.bundles import find_bundle

DUKE_SPACING_MM = (0.0114, 0.00387, 0.123)  # approximate: the files carry none
SPLIT = Path(__file__).parents[2] / "data" / "kermany_split.csv"
LESIONS = ("irf", "srf", "ped", "shrm", "hrf", "drusen")
FOUND_FROM = 20  # pixels in a B-scan
OUTLINE_COLOURS = ("red", "lime", "dodgerblue", "yellow", "magenta", "cyan", "white")


@dataclass(kw_only=True)
class Bench:
    data: Path
    model: Path | None
    device: str | None
    pictures: Path | None
    split: str
    lesion_pixels: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @cached_property
    def angus(self) -> Predictor:
        return self.load("angus")

    def load(self, name: str) -> Predictor:
        return Predictor(find_bundle(name, self.model), device=self.device)

    def segment(self, scan: Tensor, *, draw_as: str | None = None, graded: Tensor | None = None) -> dict[str, Any]:
        """The model's outputs, a mask for each lesion, and the unions "fluid", "deposits" and "any" but the foci."""
        found = self.angus.named_outputs(scan)
        found |= {name: found["labels"] == self.angus.classes.get(name, 255) for name in LESIONS}
        found |= {"fluid": found["irf"] | found["srf"], "deposits": found["ped"] | found["drusen"] | found["shrm"]}
        found["any"] = found["fluid"] | found["deposits"]
        self.lesion_pixels += overlap(found["any"] | found["hrf"], found["retina"] == 0)
        if draw_as:
            self.draw(draw_as, scan, *(found[name] for name in LESIONS), *([] if graded is None else [graded]))
        return found

    def draw(self, name: str, scan: Tensor, *masks: Tensor) -> None:
        """Outline the masks in the order of `OUTLINE_COLOURS`, on the B-scan where they are largest."""
        if self.pictures is None:
            return
        index = int(torch.cat(masks).sum((0, 1, 2)).argmax())
        picture = np.dstack([np.asarray(scan[0, :, :, index]).T] * 3).astype(np.uint8)
        for mask, colour in zip(masks, OUTLINE_COLOURS, strict=False):
            picture[find_boundaries(mask[0, :, :, index].numpy().T, mode="inner")] = ImageColor.getrgb(colour)
        self.pictures.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(self.pictures / f"{name}.png")

    def graded_duke_scans(self) -> list[tuple[str, str, MetaTensor, list[Tensor]]]:
        """Each B-scan's name, patient and pixels, and both graders' masks."""
        folder, scans = self.data / "duke-dme", []
        for row in csv.DictReader((folder / "scans.csv").read_text().splitlines()):
            path = folder / row["image"]
            scan = read_scan(path, spacing=DUKE_SPACING_MM[:2])
            graded = [read_labels(folder / grader / path.name, scan) > 0 for grader in ("grader1", "grader2")]
            scans.append((path.stem, row["patient"], scan, graded))
        return scans

    def heyex_volumes(self) -> dict[str, Tensor]:
        return {folder.name: read_scan(folder) for folder in sorted((self.data / "heyex").iterdir()) if folder.is_dir()}


def read_labels(path: Path, scan: Tensor) -> Tensor:
    labels = Image.open(path).resize((scan.shape[1], scan.shape[2]), Image.Resampling.NEAREST)
    return torch.from_numpy(np.array(labels).T)[None, :, :, None]


def overlap(found: Tensor, graded: Tensor) -> np.ndarray:
    """Pixels found, graded and both. Sums of these give pooled scores."""
    return np.array([int(found.sum()), int(graded.sum()), int((found & graded).sum())])


def dice(counts: np.ndarray) -> float:
    return 2 * counts[2] / max(1, counts[0] + counts[1])


def nanolitres(mask: Tensor, scan: Tensor) -> float:
    return 1000 * int(mask.sum()) * float(np.array(ScanInfo.of(scan).spacing_mm, float).prod())
