"""Simulated inputs of each size that users bring."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from monai.data import MetaTensor

from angus_oct.io import ScanInfo, write_scan
from angus_oct.simulate import simulate_volume

VOLUMES = {
    "bscan": ("spectralis", 512, 496, 1),
    "spectralis": ("spectralis", 512, 496, 49),
    "cirrus": ("cirrus", 512, 1024, 128),
}
COHORTS = {"10": 10, "100": 100}
TITLES = {
    "bscan": "One B-scan",
    "spectralis": "512×496×49",
    "cirrus": "512×1024×128",
    "10": "10 B-scan files",
    "100": "100 B-scan files",
}
FIELD_MM = 6.0
SIMULATED_BSCANS = 16  # longer volumes repeat them, which saves most of the simulation's time


@cache
def scan_of(size: str) -> MetaTensor:
    vendor, width, depth, count = VOLUMES[size]
    scan = simulate_volume(seed=1, vendor=vendor, shape=(width, depth, min(count, SIMULATED_BSCANS))).scan
    info, simulated = ScanInfo.of(scan), scan.shape[-1]
    if count == simulated:
        return scan
    lateral, axial, _ = info.spacing_mm
    step = FIELD_MM / count
    info = replace(info, spacing_mm=(lateral, axial, step), positions_mm=tuple(step * index for index in range(count)))
    bscans = scan.as_tensor().permute(0, 3, 2, 1)[:, [index * simulated // count for index in range(count)]]
    return info.attach(bscans.permute(0, 3, 2, 1))


@cache
def folder_of(size: str, scratch: Path) -> Path:
    if size in VOLUMES:
        write_scan(scratch / size / "scan.dcm", scan_of(size))
    for number in range(COHORTS.get(size, 0)):
        bscan = scan_of("bscan")
        moved = ScanInfo.of(bscan).attach(bscan.as_tensor().roll(number, 1))  # DICOM copies would count as one scan
        write_scan(scratch / size / f"scan{number}.dcm", moved)
    return scratch / size
