"""The training of the shipped `dcae`, on normal scans and the simulator alone."""

import random
from collections.abc import Sequence
from pathlib import Path

from angus_oct.io import write_scan
from angus_oct.io.scan import ScanInfo
from angus_oct.pipeline.bundles import given, train_bundle
from angus_oct.pipeline.shipped.kermany import KermanyScan
from angus_oct.simulate.bscans import rescan
from angus_transforms.resample import MODEL_SPACING_MM

SCALED = {"steps": 2000, "simulated_seeds": 24, "fit_features#steps": 1200}
SAMPLES, LEAST_SAMPLES, SIMULATED_SHARE = 80_000, 2000, 0.2
HEALTHY_SHARE = 0.11  # far above the default, as the simulated and the varied scans take most of it
ZOOMS = ((0.7, 1.6), (0.8, 1.35))  # lateral and axial


def train_shipped_dcae(scans: Sequence[KermanyScan], run: Path, *, scale: float, device: str | None) -> Path:
    """Train on the normal ones of `scans` into `run/dcae`, which is returned. A rerun continues."""
    healthy = run / "healthy"
    if not healthy.exists():
        _write_variants([scan for scan in scans if scan.diagnosis == "NORMAL"], run / "writing")
        (run / "writing").rename(healthy)
    settings = {key: max(1, round(value * scale)) for key, value in SCALED.items()} | {
        "dataset_dir": healthy,
        "samples": max(LEAST_SAMPLES, round(SAMPLES * scale)),
        "simulated_share": SIMULATED_SHARE,
        "healthy_share": HEALTHY_SHARE,
        "device": device,
    }
    return train_bundle("dcae", run / "dcae", settings=given(settings))


def _write_variants(scans: Sequence[KermanyScan], folder: Path) -> None:
    """Each scan as it is and with other vendors' speckle, and both with a false spacing, which zooms them in training.

    All are a Spectralis's at one scale, and the mixture would mark any other device's healthy retina.
    """
    chance = random.Random(0)
    for seed, scan in enumerate(scans):
        image = scan.image()[None, None]
        for look, pixels in {"plain": image, "speckled": rescan(image, seed=seed)}.items():
            zooms = [least * (most / least) ** chance.random() for least, most in ZOOMS]
            for name, zoom in {look: [1.0, 1.0], f"{look}-zoomed": zooms}.items():
                info = ScanInfo(spacing_mm=(MODEL_SPACING_MM[0] * zoom[0], MODEL_SPACING_MM[1] * zoom[1], None))
                volume = info.attach((255 * pixels[0, ..., None]).round().byte())
                write_scan(folder / f"{scan.path.stem}-{name}.nii", volume)
