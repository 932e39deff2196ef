"""A result folder, read back."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.reading import naming_the_file, read_header
from angus_oct.io.source import ScanSource
from angus_oct.quantify.field import Field
from angus_oct.quantify.record import Measurements, field_of, labels_of, read_measurements
from angus_oct.quantify.retina import Retina
from angus_oct.quantify.runs import Runs


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One scan's measurements and its en-face maps, in pixels per A-scan."""

    folder: Path
    measurements: Measurements
    field: Field
    lesions: Runs
    heights: dict[str, np.ndarray]
    retina: Retina | None
    layers: dict[str, np.ndarray]

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        if not (folder / "measurements.json").is_file():
            raise InputError(
                f"{folder} holds no measurements.json. Name the folders that `angus segment` made, one for each scan."
            )
        measurements = read_measurements(folder / "measurements.json")
        field, classes, shape = field_of(measurements), labels_of(measurements), measurements["shape"]
        if field is None:
            raise InputError(f"{folder} has no volumes to compare: its scan is not a raster of known spacing.")
        lesions = Runs.of(read_frames(folder / "labels.nii.gz", shape=shape))
        stored = next((path for path in (folder / "layers.nii.gz", folder / "retina.nii.gz") if path.exists()), None)
        retina = Retina.of(read_frames(stored, shape=shape), layered=stored.name == "layers.nii.gz") if stored else None
        return cls(
            folder=folder,
            measurements=measurements,
            field=field,
            lesions=lesions,
            heights=lesions.heights(classes),
            retina=retina,
            layers=retina.layer_thickness(lesions, classes) if retina else {},
        )

    @property
    def axial_mm(self) -> float:
        return self.measurements["spacing_mm"][1]

    @property
    def time(self) -> datetime | None:
        """When the scan was taken. A time without a zone counts as UTC, so that any two can be ordered."""
        if not (acquired := self.measurements["acquired"]):
            return None
        time = datetime.fromisoformat(acquired)
        return time.replace(tzinfo=time.tzinfo or UTC)


def read_frames(path: Path, *, shape: list[int]) -> np.ndarray:
    """A result's label map as (B-scan, axial, lateral)."""
    header = read_header(ScanSource(path=path, name=path.name, files=(path,)))
    header = header.through(header.view) if header.view else header
    if list(header.shape) != shape:
        raise InputError(f"{path} has the shape {list(header.shape)}, but the scan that was measured has {shape}.")
    with naming_the_file(path):
        return header.decode().astype(np.uint8, copy=False)
