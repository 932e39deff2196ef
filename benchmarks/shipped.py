"""The shipped models on real scans, with default settings: `python benchmarks/shipped.py DATA_DIR`.

DATA_DIR holds `duke-dme` (`scans.csv`, `images`, `grader1`, `grader2`, `volume_s01`), `heyex` (`healthy*`, `amd*`),
`unam` (`dme`, `no-dme`) and `hassan` (`images`, `labels`). The results are printed as JSON.
"""

import argparse
import csv
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from PIL import Image
from skimage.segmentation import find_boundaries
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional as F

from angus_oct import Predictor
from angus_oct.io import ScanInfo, read_scan
from angus_oct.pipeline.bundles import find_bundle
from angus_oct.simulate import simulate_volume
from angus_oct.simulate.devices import VENDORS
from angus_oct.surfaces import layers_to_surfaces

DUKE_SPACING_MM = (0.0114, 0.00387, 0.123)  # approximate: the files carry none
HASSAN_VALUES = {"irf": 3, "srf": 4, "ped": 5}
HASSAN_RETINA = 2  # every higher value is a lesion of some kind
OUTLINE_COLOURS = ((255, 60, 60), (60, 255, 60), (60, 160, 255), (255, 220, 0))


@dataclass(kw_only=True)
class Bench:
    data: Path
    model: Path | None
    device: str | None
    pictures: Path | None

    @cached_property
    def angus(self) -> Predictor:
        return self.load("angus")

    def load(self, name: str) -> Predictor:
        return Predictor(find_bundle(name, self.model), device=self.device)

    def segment(self, scan: Tensor) -> dict[str, Tensor]:
        """A mask for each class, and "fluid" for IRF and SRF together."""
        labels = self.angus(scan).as_tensor()
        masks = {name: labels == self.angus.classes.get(name, -1) for name in HASSAN_VALUES}
        return masks | {"fluid": masks["irf"] | masks["srf"]}

    def draw(self, name: str, scan: Tensor, *masks: Tensor) -> None:
        """Outline the masks in red, green, blue and yellow, on the B-scan where they are largest."""
        if self.pictures is None:
            return
        index = int(torch.cat(masks).sum((0, 1, 2)).argmax())
        picture = np.dstack([np.asarray(scan[0, :, :, index]).T] * 3).astype(np.uint8)
        for mask, colour in zip(masks, OUTLINE_COLOURS, strict=False):
            picture[find_boundaries(mask[0, :, :, index].numpy().T, mode="inner")] = colour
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


def duke(bench: Bench) -> dict[str, Any]:
    """Pooled Dice for IRF+SRF against each grader, and found area over the graders' mean area."""
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, 3)))
    for name, patient, scan, graded in bench.graded_duke_scans():
        fluid = bench.segment(scan)["fluid"]
        counts[patient] += [overlap(fluid, mask) for mask in graded]
        bench.draw(f"duke-{name}", scan, fluid, *graded)

    def scores(graders: np.ndarray) -> dict[str, float]:
        first, second = map(dice, graders)
        ratio = graders[:, 0].sum() / graders[:, 1].sum()
        return {"dice": (first + second) / 2, "dice_grader1": first, "dice_grader2": second, "area_ratio": ratio}

    return scores(np.sum(list(counts.values()), 0)) | {"patients": {name: scores(n) for name, n in counts.items()}}


def spacing(bench: Bench) -> dict[str, Any]:
    """Fluid in a real volume whose B-scans are resampled to other vendors' pixels, over that in the original."""
    scan = read_scan(bench.data / "duke-dme" / "volume_s01", spacing=DUKE_SPACING_MM)
    original = nanolitres(bench.segment(scan)["fluid"], scan)
    results: dict[str, float | None] = {"original_nl": original}
    for vendor in ("cirrus", "topcon"):
        extent = np.multiply(scan.shape[1:3], DUKE_SPACING_MM[:2])
        size = (extent / VENDORS[vendor].spacing_mm[:2]).round().astype(int)
        bscans = F.interpolate(scan.as_tensor().permute(3, 0, 1, 2).float(), size.tolist(), mode="bilinear")
        lateral_mm, axial_mm = (extent / size).tolist()
        info = replace(ScanInfo.of(scan), spacing_mm=(lateral_mm, axial_mm, DUKE_SPACING_MM[2]))
        resampled = info.attach(bscans.round().byte().permute(1, 2, 3, 0))
        found = nanolitres(bench.segment(resampled)["fluid"], resampled)
        results[f"{vendor}_ratio"] = found / original if original else None
    return results


def heyex(bench: Bench) -> dict[str, Any]:
    """Nanolitres found. None of the eyes has fluid, and the AMD eyes have drusen, some large enough to be a PED."""
    results = {}
    for name, scan in bench.heyex_volumes().items():
        masks = bench.segment(scan)
        results[name] = {f"{kind}_nl": nanolitres(masks[kind], scan) for kind in ("fluid", "ped")}
        bench.draw(f"heyex-{name}", scan, masks["irf"], masks["srf"], masks["ped"])
    return results


def unam(bench: Bench) -> dict[str, Any]:
    """How well the area of IRF tells DME from no DME."""
    paths, areas = sorted((bench.data / "unam").glob("*/*.jpg")), []
    for path in paths:
        masks = bench.segment(scan := read_scan(path))
        areas.append(int(masks["irf"].sum()))
        bench.draw(f"unam-{path.parent.name}-{path.stem}", scan, masks["irf"], masks["srf"], masks["ped"])
    has_dme, has_irf = np.array([path.parent.name == "dme" for path in paths]), np.array(areas) > 0
    return {
        "auroc": roc_auc_score(has_dme, areas),
        "dme_with_irf": has_irf[has_dme].mean(),
        "no_dme_with_irf": has_irf[~has_dme].mean(),
    }


def hassan(bench: Bench) -> dict[str, Any]:
    """Pooled Dice by class, the share found of each graded lesion, and fluid pixels in the scans without lesions."""
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    found: dict[str, dict[str, float]] = defaultdict(dict)
    false_fluid = {}
    for path in sorted((bench.data / "hassan" / "images").iterdir()):
        masks = bench.segment(scan := read_scan(path))
        labels = read_labels(bench.data / "hassan" / "labels" / f"{path.stem}.png", scan)
        for name, value in HASSAN_VALUES.items():
            _, graded, both = pixels = overlap(masks[name], labels == value)
            counts[name] += pixels
            if graded:
                found[name][path.stem] = both / graded
        if labels.max() <= HASSAN_RETINA:
            false_fluid[path.stem] = int(masks["fluid"].sum())
        outlined = torch.isin(labels, torch.tensor(list(HASSAN_VALUES.values())))
        bench.draw(f"hassan-{path.stem}", scan, masks["irf"], masks["srf"], masks["ped"], outlined)
    return {
        "dice": {name: dice(pixels) for name, pixels in counts.items()},
        "share_found": found,
        "fluid_pixels_without_lesions": false_fluid,
    }


def anomaly(bench: Bench) -> dict[str, Any]:
    """The share of each grader's fluid that the anomaly maps cover, and the share of all pixels that they mark."""
    predictor, counts, pixels = bench.load("anomaly_maps"), np.zeros((2, 3)), 0
    for name, _, scan, graded in bench.graded_duke_scans():
        marked = predictor(scan).as_tensor()[:1] > 0
        counts += [overlap(marked, mask) for mask in graded]
        pixels += marked.numel()
        bench.draw(f"anomaly-{name}", scan, marked, *graded)
    heyex_marked = {}
    for name, volume in bench.heyex_volumes().items():
        marked = predictor(volume).as_tensor()[:1] > 0
        heyex_marked[name] = float(marked.float().mean())
        bench.draw(f"anomaly-{name}", volume, marked)
    return {
        "duke_fluid_covered": dict(zip(("grader1", "grader2"), counts[:, 2] / counts[:, 1], strict=True)),
        "duke_marked": counts[0, 0] / pixels,
        "heyex_marked": heyex_marked,
    }


def retina(bench: Bench) -> dict[str, Any]:
    """Mean absolute error of the retina's top and bottom in simulated eyes, three for each vendor."""
    predictor, results = bench.load("retina"), {}
    for disease in ("healthy", "dme", "wet-amd", "dry-amd"):
        errors = []
        for seed, vendor in enumerate(list(VENDORS) * 3):
            volume = simulate_volume(seed=seed, vendor=vendor, disease=disease, shape=(*VENDORS[vendor].shape[:2], 5))
            mask = predictor(volume.scan).as_tensor()
            found = layers_to_surfaces(mask)[[0, -1]].nan_to_num(0)
            errors.append((found - volume.surfaces[[0, -1]]).abs().mean((1, 2)) * VENDORS[vendor].spacing_mm[1] * 1000)
            bench.draw(f"retina-{disease}-{seed}", volume.scan, mask > 0, volume.layers.as_tensor() > 0)
        results[disease] = dict(zip(("ilm_um", "bruch_um"), torch.stack(errors).mean(0).tolist(), strict=True))
    return results


PARTS: dict[str, Callable[[Bench], dict[str, Any]]] = {
    part.__name__: part for part in (duke, spacing, heyex, unam, hassan, anomaly, retina)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="(default: all)")
    parser.add_argument("--model", type=Path, metavar="RUN", help="a trained run (default: the shipped models)")
    parser.add_argument("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--pictures", type=Path, metavar="DIR", help="write the scans with outlines here")
    args = parser.parse_args()
    bench = Bench(data=args.data, model=args.model, device=args.device, pictures=args.pictures)
    exact = json.dumps({name: PARTS[name](bench) for name in args.parts})
    text = json.dumps(json.loads(exact, parse_float=lambda number: round(float(number), 4)), indent=2)
    print(text)
    if args.json:
        args.json.write_text(text + "\n")


if __name__ == "__main__":
    main()
