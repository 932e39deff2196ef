"""Lesions against the published outlines of Kermany's and Hassan's scans."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from angus_oct.io import read_scan
from angus_oct.pipeline.shipped.kermany import IRF, SHRM, SRF, UNDER_RPE, kermany_scans
from benchmarks.accuracy.bench import (
    SPLIT,
    Bench,
    dice,
    overlap,
    read_labels,
)

# The outlines do not part drusen from PED, and their SHRM often takes in a PED.
KERMANY_VALUES = {"irf": [IRF], "srf": [SRF], "deposits": [UNDER_RPE, SHRM], "under_rpe": [UNDER_RPE], "shrm": [SHRM]}
HASSAN_VALUES = {"irf": [3], "srf": [4], "deposits": [5, 6, 12], "hrf": [7]}
HASSAN_RETINA = 2  # every higher value is a lesion of some kind


def outlines(bench: Bench) -> dict[str, Any]:
    """Pooled Dice on the chosen split, and how well `review_score` finds the quarter of its scans with the lowest."""
    counts, scans, precision = defaultdict(lambda: np.zeros(3)), defaultdict(set), defaultdict(lambda: np.zeros(3))
    scan_dice, review = [], []
    for source in kermany_scans(bench.data, SPLIT, [bench.split]):
        if source.outlines_path is None:
            continue
        values = read_labels(source.outlines_path, scan := read_scan(source.path))
        graded = {name: torch.isin(values, torch.tensor(chosen)) for name, chosen in KERMANY_VALUES.items()}
        outlined = graded["irf"] | graded["srf"] | graded["deposits"]
        found = bench.segment(scan, draw_as=f"outlined-{source.path.stem}", graded=outlined)
        found["under_rpe"] = found["ped"] | found["drusen"]
        for name, mask in graded.items():
            counts[name] += overlap(found[name], mask)
            scans[name] |= {source} if mask.any() else set()
        for name in ("ped", "drusen", "shrm"):
            precision[name] += overlap(found[name], graded["deposits"])
        if outlined.any():
            scan_dice.append(dice(sum(overlap(found[name], graded[name]) for name in ("irf", "srf", "deposits"))))
            review.append(found.get("review_score", 0))
    return {
        "dice": {name: dice(pixels) for name, pixels in counts.items()},
        "found_over_outlined": {name: pixels[0] / max(1, pixels[1]) for name, pixels in counts.items()},
        "share_in_outlined_deposits": {name: pixels[2] / max(1, pixels[0]) for name, pixels in precision.items()},
        "scans": {name: len(chosen) for name, chosen in scans.items()},
        "patients": {name: len({scan.patient for scan in chosen}) for name, chosen in scans.items()},
        "review_scans": len(review),
        "review_auroc": roc_auc_score(np.array(scan_dice) <= np.quantile(scan_dice, 0.25), review),
    }


def hassan(bench: Bench) -> dict[str, Any]:
    """Pooled Dice by class, and the fluid pixels in the scans without lesions."""
    counts, false_fluid = defaultdict(lambda: np.zeros(3)), {}
    for path in sorted((bench.data / "hassan" / "images").iterdir()):
        values = read_labels(bench.data / "hassan" / "labels" / f"{path.stem}.png", scan := read_scan(path))
        found = bench.segment(scan, draw_as=f"hassan-{path.stem}", graded=values > HASSAN_RETINA)
        for name, chosen in HASSAN_VALUES.items():
            counts[name] += overlap(found[name], torch.isin(values, torch.tensor(chosen)))
        if values.max() <= HASSAN_RETINA:
            false_fluid[path.stem] = int(found["fluid"].sum())
    return {"dice": {name: dice(pixels) for name, pixels in counts.items()}, "fluid_without_lesions": false_fluid}
