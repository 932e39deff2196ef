"""The anomaly maps and the retina model on their own."""

from typing import Any

import numpy as np
import torch

from angus_oct.simulate import simulate_volume
from angus_oct.simulate.devices import VENDORS
from angus_oct.surfaces import layers_to_surfaces
from benchmarks.accuracy.bench import Bench, overlap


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
