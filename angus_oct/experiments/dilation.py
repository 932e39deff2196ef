"""The control for anomaly maps: a rim around the labelled lesions, which adds a class and no knowledge."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from angus_oct.datasets.masks import read_mask
from angus_oct.io import ScanInfo, ScanSource, read_scan, write_volume
from angus_oct.metrics.scan_metric import pixels


class DilationJob:
    """Writes each scan's lesion mask, dilated by a disk in every B-scan, as its anomaly map.

    Args:
        items: a dataset's.
        values: the stored mask values that count as lesions.
        radius: in pixels.
    """

    def __init__(self, items: Sequence[dict[str, Any]], *, values: Sequence[int], radius: int) -> None:
        self.masks, self.values, self.radius = {item["name"]: item["label"] for item in items}, values, radius
        stamps = [(name, path.stat().st_size, path.stat().st_mtime_ns) for name, path in self.masks.items()]
        labels = hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
        self.recipe = {"kind": "anomaly", "model": "dilation", "radius": radius, "values": values, "labels": labels}

    def __call__(self, source: ScanSource, folder: Path) -> None:
        from skimage.morphology import isotropic_dilation

        mask = read_mask(self.masks[source.name], like=read_scan(source), values=dict.fromkeys(self.values, 1))
        lesions = pixels(mask).copy()
        for index in np.flatnonzero(lesions.any((0, 1))):
            lesions[..., index] = isotropic_dilation(lesions[..., index], self.radius)
        write_volume(folder / "anomaly.nii.gz", lesions[None], ScanInfo.of(mask))
