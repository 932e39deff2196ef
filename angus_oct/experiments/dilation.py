"""The control for anomaly maps: a rim around the labelled lesions, which adds a class and no knowledge."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from angus_oct.datasets.mask_formats import mask_files
from angus_oct.datasets.masks import read_mask
from angus_oct.io import ScanInfo, ScanSource, read_scan, write_volume
from angus_oct.metrics.scan_metric import pixels


class DilationJob:
    """Writes each scan's lesion mask, dilated by a disk in every B-scan, as its anomaly map.

    Args:
        items: a dataset's.
        labels: its classes that count as lesions.
        radius: in pixels.
    """

    def __init__(self, items: Sequence[dict[str, Any]], *, labels: Sequence[int], radius: int) -> None:
        self.masks, self.radius = {item["name"]: item["label"] for item in items}, radius
        self.values = {
            item["name"]: [value for value, label in item["label_values"].items() if label in labels] for item in items
        }
        files = [file.stat() for mask in self.masks.values() for file in mask_files(Path(mask))]
        stamps = [self.values, *((file.st_size, file.st_mtime_ns) for file in files)]
        masks = hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
        self.recipe = {"kind": "anomaly", "model": "dilation", "radius": radius, "values": labels, "labels": masks}

    def __call__(self, source: ScanSource, folder: Path) -> None:
        from skimage.morphology import isotropic_dilation

        values = dict.fromkeys(self.values[source.name], 1)
        mask = read_mask(self.masks[source.name], like=read_scan(source), values=values)
        lesions = pixels(mask) == 1
        for index in np.flatnonzero(lesions.any((0, 1))):
            lesions[..., index] = isotropic_dilation(lesions[..., index], self.radius)
        write_volume(folder / "anomaly.nii.gz", lesions[None], ScanInfo.of(mask))
