"""Accuracy of retinal thickness and of the fovea: `python benchmarks/thickness.py DATA_DIR`.

DATA_DIR holds Heidelberg XML exports in `heyex/*/`. Their ETDRS figures are the device's own, centred on the scan.
"""

import argparse
import math
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import torch

from angus_oct import Predictor
from angus_oct.io import ScanInfo, read_scan
from angus_oct.quantify import measure
from angus_oct.simulate import simulate_volume

DISEASES = ("dme", "wet-amd", "mixed")
VENDORS = ("spectralis", "cirrus", "topcon")
FIRST_SEED = 1000  # the detector's constants were chosen on seeds below 100
BSCANS = 49
CUT_SHARE = 0.2  # simulated eyes fixate well, so a cut moves the scan's centre away from the fovea


def thickness_on_scan_centre(retina: torch.Tensor, info: ScanInfo) -> dict[str, float | None]:
    return measure(torch.zeros_like(retina), {}, info, retina=retina, grid_centre="scan")["retina_thickness_um"]


def differences(ours: Mapping[str, float | None], truth: Mapping[str, float | None]) -> np.ndarray:
    """In the sectors that the truth has. One that we leave out is NaN, and so spoils the summary."""
    return np.array([(ours[sector] or np.nan) - um for sector, um in truth.items() if um])


def describe(errors: np.ndarray) -> str:
    return f"{len(errors)} | {errors.mean():+.1f} | {np.abs(errors).mean():.1f} | {np.abs(errors).max():.1f}"


def against_the_device(exports: list[Path], find_retina: Predictor) -> None:
    print("| Export | Sectors | Bias, µm | Mean error, µm | Largest, µm |\n|---|---|---|---|---|")
    errors = []
    for export in exports:
        zones = ElementTree.parse(export).iterfind(".//ThicknessGrid/Zone")
        device = {zone.findtext("Name", ""): 1000 * float(zone.findtext("AvgThickness", "")) for zone in zones}
        scan = read_scan(export)
        errors.append(differences(thickness_on_scan_centre(find_retina(scan), ScanInfo.of(scan)), device))
        print(f"| {export.parent.name} | {describe(errors[-1])} |", flush=True)
    print(f"| All | {describe(np.concatenate(errors))} |\n")


def against_the_simulator(eyes: int, find_retina: Predictor, find_lesions: Predictor) -> None:
    print("| Disease | Sectors | Bias, µm | Mean error, µm | Largest, µm |", end=" ")
    print("Fovea within 0.2 mm | Not found | Median, mm | Largest, mm |\n" + "|---" * 9 + "|")
    for number, disease in enumerate(DISEASES):
        errors, distances = [], []
        for index in range(eyes):
            eye = simulate_volume(
                seed=FIRST_SEED + 1000 * number + index,
                disease=disease,
                vendor=VENDORS[index % len(VENDORS)],
                laterality="RL"[index % 2],
                shape=(512, 496, BSCANS),
            )
            info, retina, labels = ScanInfo.of(eye.scan), find_retina(eye.scan), find_lesions(eye.scan)
            truth = thickness_on_scan_centre((eye.layers > 0).byte(), info)
            errors.append(differences(thickness_on_scan_centre(retina, info), truth))

            cut = round(CUT_SHARE * eye.scan.shape[1])
            labels, retina, image = labels[:, cut:], retina[:, cut:], eye.scan[:, cut:]
            grid = measure(labels, find_lesions.classes, info, retina=retina, image=image)["grid"]
            fovea = (eye.fovea_mm[0] - (cut - 0.5) * info.spacing_mm[0], eye.fovea_mm[1])
            distances.append(math.dist(grid["centre_mm"], fovea) if grid["centre"] == "fovea" else np.nan)
        mm = np.array(distances)
        print(f"| {disease} | {describe(np.concatenate(errors))} | {(mm <= 0.2).sum()} of {eyes} |", end=" ")
        print(f"{np.isnan(mm).sum()} | {np.nanmedian(mm):.2f} | {np.nanmax(mm):.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--eyes", type=int, default=6, help="simulated eyes of each disease (default: 6)")
    args = parser.parse_args()
    exports = sorted(args.data_dir.glob("heyex/*/*.xml"))
    if not exports:
        parser.error(f"there is no heyex/*/*.xml in {args.data_dir}")
    find_retina = Predictor("retina")
    against_the_device(exports, find_retina)
    if args.eyes:
        against_the_simulator(args.eyes, find_retina, Predictor("angus"))


if __name__ == "__main__":
    main()
