"""Fluid and surfaces against Duke's graders, also at other spacings and sizes."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from torch.nn import functional as F

from angus_oct.io import ScanInfo, read_scan
from angus_oct.simulate.devices import VENDORS
from angus_oct.surfaces import layers_to_surfaces
from benchmarks.accuracy.bench import DUKE_SPACING_MM, Bench, dice, nanolitres, overlap

# The graders' eight surfaces, each midway between two of ours.
SURFACES = {
    "ILM": (0, 0), "RNFL-GCL": (1, 1), "IPL-INL": (3, 3), "INL-OPL": (4, 4), "OPL-ONL": (5, 5), "EZ": (6, 6),
    "RPE": (8, 9), "Bruch": (10, 10),
}  # fmt: skip
SIZES = ((768, 496), (768, 168), (768, 1240), (420, 300))


def duke(bench: Bench) -> dict[str, Any]:
    """Pooled Dice for IRF+SRF against each grader, and found area over the graders' mean area."""
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, 3)))
    for name, patient, scan, graded in bench.graded_duke_scans():
        fluid = bench.segment(scan, draw_as=f"duke-{name}", graded=graded[0])["fluid"]
        counts[patient] += [overlap(fluid, mask) for mask in graded]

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


def surfaces(bench: Bench) -> dict[str, Any]:
    """The mean absolute error in µm of the surfaces in `layers.nii.gz`, against grader 1."""
    drawn, errors = np.load(bench.data / "duke-dme" / "surfaces1.npz"), []
    for name, _, scan, _ in bench.graded_duke_scans():
        found = layers_to_surfaces(bench.segment(scan)["layers"])[..., 0].numpy()
        errors.append(abs(found[list(SURFACES.values())].mean(1) - drawn[name]) * 1000 * DUKE_SPACING_MM[1])
    pooled = np.concatenate(errors, 1)
    return {"mean_um": float(np.nanmean(pooled)), **dict(zip(SURFACES, np.nanmean(pooled, 1).tolist(), strict=True))}


def sizes(bench: Bench) -> dict[str, Any]:
    """The Dice of pictures that were resized and have no spacing, over that at their own size."""
    counts = np.zeros((len(SIZES), 2, 3))
    for _, _, scan, graded in bench.graded_duke_scans():
        for index, size in enumerate(SIZES):
            pixels = F.interpolate(scan.as_tensor()[None, ..., 0].float(), size, mode="bilinear", antialias=True)
            fluid = bench.segment(ScanInfo().attach(pixels[0, ..., None].round().byte()))["fluid"]
            fluid = F.interpolate(fluid[None, ..., 0].byte(), SIZES[0], mode="nearest-exact")[0, ..., None] > 0
            counts[index] += [overlap(fluid, mask) for mask in graded]
    own, *resized = (np.mean([dice(grader) for grader in graders]) for graders in counts)
    return {f"{width}x{depth}": score / own for (width, depth), score in zip(SIZES[1:], resized, strict=True)}
