"""The anomaly maps and the retina model on their own."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

from angus_oct.io import read_scan
from angus_oct.pipeline.shipped.kermany import kermany_scans
from angus_oct.simulate import simulate_volume
from angus_oct.simulate.devices import VENDORS
from angus_oct.surfaces import layers_to_surfaces
from benchmarks.accuracy.bench import SPLIT, Bench, overlap, read_labels
from benchmarks.accuracy.outlines import KERMANY_VALUES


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


def anomaly_kermany(bench: Bench) -> dict[str, Any]:
    """In the chosen split: how well the area marked tells disease, and the share of the outlines that is covered."""
    predictor, areas = bench.load("anomaly_maps"), {}
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for source in kermany_scans(bench.data, SPLIT, [bench.split]):
        marked = predictor(scan := read_scan(source.path)).as_tensor()[:1] > 0
        if source.outlines_path is None:
            areas[source] = float(marked.float().mean())
            continue
        values = read_labels(source.outlines_path, scan)
        for name, chosen in KERMANY_VALUES.items():
            counts[name] += overlap(marked, torch.isin(values, torch.tensor(chosen)))
        bench.draw(f"anomaly-{source.path.stem}", scan, marked, values > 0)
    table = pd.DataFrame({"diagnosis": [source.diagnosis for source in areas], "area": areas.values()})
    return {
        "auroc": roc_auc_score(table["diagnosis"] != "NORMAL", table["area"]),
        "scans": table["diagnosis"].value_counts().to_dict(),
        "marked": table.groupby("diagnosis")["area"].mean().to_dict(),
        "covered": {name: pixels[2] / max(1, pixels[1]) for name, pixels in counts.items()},
    }


def anomaly_vendors(bench: Bench) -> dict[str, Any]:
    """Other vendors' scans without oedema or any disease: how many get a mark, and on over a tenth of the retina."""
    predictor, finder, results = bench.load("anomaly_maps"), bench.load("retina"), {}
    for folder in ("unam/no-dme", "octid/normal"):
        shares = []
        for path in sorted((bench.data / folder).iterdir()):
            image = predictor.preprocess(read_scan(path))
            marked, retina = (model.infer(image)[:1] > 0 for model in (predictor, finder))
            shares.append(int(marked.sum()) / max(1, int(retina.sum())))
            bench.draw(f"anomaly-{path.stem}", 255 * image.as_tensor(), marked)
        counted = {"any": sum(share > 0 for share in shares), "over_a_tenth": sum(share > 0.1 for share in shares)}
        results[folder] = {"scans": len(shares), **counted}
    return results


def anomaly_slopes(bench: Bench) -> dict[str, Any]:
    """The share of the pixels that is marked in healthy volumes, sheared by so many degrees on the pixel grid."""
    predictor, results = bench.load("anomaly_maps"), {}
    volumes = [bench.data / "heyex" / name for name in ("healthy1", "healthy2")]
    bscans = torch.cat([predictor.preprocess(volume).as_tensor()[..., ::4] for volume in volumes], -1)
    width, depth = bscans.shape[1:3]
    for degrees in (0, 15, 30, 45):
        shifts = (torch.arange(width) * math.tan(math.radians(degrees))).round().long()
        # Rows beyond the picture repeat its vitreous or its depths.
        rows = torch.arange(depth + int(shifts[-1])) - shifts[:, None]
        rows = torch.where(rows < 0, rows % 16, torch.where(rows < depth, rows, depth - 1 - rows % 16))
        marked = predictor.infer(bscans[:, torch.arange(width)[:, None], rows])[0]
        results[degrees] = float(marked.sum()) / bscans.numel()
    return results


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
