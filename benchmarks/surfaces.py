"""Accuracy and speed of the graph search: `python benchmarks/surfaces.py DATA_DIR`.

DATA_DIR holds `nr206/images`, `nr206/labels` and a Heidelberg export of a healthy eye in `heyex/healthy1`.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageColor

from angus_oct.io import read_scan
from angus_oct.surfaces import SURFACE_NAMES, find_surfaces, layers_to_surfaces
from angus_transforms import RescaleBScans

# The background, then NFL, GCL+IPL, INL, OPL, ONL, ELM+IS, OS and RPE.
NR206_COLOURS = ("black", "red", "olive", "yellow", "green", "lime", "cyan", "blue", "magenta")
# Our surfaces, and which of NR206's nine boundaries each is. Its boundary 5, the ELM, is not among ours.
NR206_BOUNDARIES = {
    "ILM": 0,
    "RNFL-GCL": 1,
    "IPL-INL": 2,
    "INL-OPL": 3,
    "OPL-HFL": 4,
    "BMEIS": 6,
    "IS/OSJ": 7,
    "OB-RPE": 8,
}


def errors_on_nr206(folder: Path) -> torch.Tensor:
    """Found minus graded rows, (shared surface, A-scan)."""
    palette, errors = np.array([ImageColor.getrgb(name) for name in NR206_COLOURS]), []
    for path in sorted((folder / "images").glob("*.png")):
        found = find_surfaces(RescaleBScans()(read_scan(path)))[..., 0]
        colours = np.array(Image.open(folder / "labels" / path.name).convert("RGB"))
        layers = abs(colours[:, :, None] - palette).sum(-1).argmin(-1)
        graded = layers_to_surfaces(torch.from_numpy(layers.T)[None])
        errors.append(
            torch.stack([found[SURFACE_NAMES.index(name)] - graded[k] for name, k in NR206_BOUNDARIES.items()])
        )
    return torch.cat(errors, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    data_dir = parser.parse_args().data_dir

    errors = errors_on_nr206(data_dir / "nr206")
    print("| Surface | Mean absolute error (px) | Bias (px) |\n|---|---|---|")
    for name, error in [*zip(NR206_BOUNDARIES, errors, strict=True), ("All", errors)]:
        print(f"| {name} | {error.abs().nanmean():.2f} | {error.nanmean():+.2f} |")

    scan = RescaleBScans()(read_scan(data_dir / "heyex" / "healthy1"))
    wall, cpu = time.perf_counter(), time.process_time()
    find_surfaces(scan)
    print(f"\n{scan.shape[-1]} B-scans: {time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU)")


if __name__ == "__main__":
    main()
