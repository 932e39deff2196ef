"""Scans that have a diagnosis and no mask: how often each lesion is found in them."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from angus_oct.io import read_scan
from angus_oct.pipeline.shipped.kermany import kermany_scans
from benchmarks.accuracy.bench import (
    FOUND_FROM,
    LESIONS,
    SPLIT,
    Bench,
    nanolitres,
)


def kermany(bench: Bench) -> dict[str, Any]:
    """The Spectralis scans of the patients in the chosen split."""
    scans = [scan for scan in kermany_scans(bench.data, SPLIT, [bench.split]) if scan.outlines_path is None]
    return _by_folder(bench, [scan.path for scan in scans])


def octid(bench: Bench) -> dict[str, Any]:
    return _by_folder(bench, sorted((bench.data / "octid").glob("*/*")))


def _by_folder(bench: Bench, paths: list[Path]) -> dict[str, Any]:
    """For each diagnosis, the share of B-scans that have each lesion, and the median number of foci."""
    rows: dict[str, list[dict]] = defaultdict(list)
    for path in paths:
        found = bench.segment(read_scan(path), draw_as=f"{path.parents[1].name}-{path.stem}")
        found["under_rpe"] = found["ped"] | found["drusen"]
        row = {name: int(found[name].sum()) >= FOUND_FROM for name in (*LESIONS, "fluid", "under_rpe", "any")}
        rows[path.parent.name].append(row | {"foci": ndimage.label(found["hrf"][0, ..., 0], np.ones((3, 3)))[1]})
    tables = {diagnosis: pd.DataFrame(scans) for diagnosis, scans in rows.items()}
    return {
        diagnosis: {"scans": len(table), **table.mean(), "foci": table["foci"].median()}
        for diagnosis, table in tables.items()
    }


def heyex(bench: Bench) -> dict[str, Any]:
    """Nanolitres found. None of the eyes has fluid, and the AMD eyes have drusen, some wide enough to be a PED."""
    results = {}
    for name, scan in bench.heyex_volumes().items():
        found = bench.segment(scan, draw_as=f"heyex-{name}")
        results[name] = {f"{kind}_nl": nanolitres(found[kind], scan) for kind in ("fluid", *LESIONS[2:])}
    return results


def unam(bench: Bench) -> dict[str, Any]:
    """How well the area of IRF tells DME from no DME."""
    paths, areas = sorted((bench.data / "unam").glob("*/*.jpg")), []
    for path in paths:
        masks = bench.segment(read_scan(path), draw_as=f"unam-{path.parent.name}-{path.stem}")
        areas.append(int(masks["irf"].sum()))
    has_dme, has_irf = np.array([path.parent.name == "dme" for path in paths]), np.array(areas) > 0
    return {
        "auroc": roc_auc_score(has_dme, areas),
        "dme_with_irf": has_irf[has_dme].mean(),
        "no_dme_with_irf": has_irf[~has_dme].mean(),
    }
