"""A result folder, read back."""

import json
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from angus_oct.errors import InputError
from angus_oct.quantify.field import Field
from angus_oct.quantify.lesions import lesion_heights
from angus_oct.quantify.measurements import FORMAT_VERSION, field_of
from angus_oct.quantify.retina import Retina


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One scan's measurements and its en-face maps, in pixels per A-scan."""

    folder: Path
    measurements: dict[str, Any]
    field: Field
    heights: dict[str, np.ndarray]
    thickness: np.ndarray | None

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        measurements = _read_measurements(folder / "measurements.json")
        try:
            field = field_of(measurements)
            classes = {name: figures["label"] for name, figures in measurements["classes"].items()}
        except KeyError as error:
            raise InputError(
                f"The measurements in {folder} lack {error}: `angus segment` did not write them."
            ) from None
        if field is None:
            raise InputError(f"{folder} has no volumes to compare: its scan is not a raster of known spacing.")
        heights = lesion_heights(_read_frames(folder / "labels.nii.gz", shape=measurements["shape"]), classes)
        retina = folder / "retina.nii.gz"
        thickness = Retina.of(_read_frames(retina, shape=measurements["shape"])).thickness if retina.exists() else None
        return cls(folder=folder, measurements=measurements, field=field, heights=heights, thickness=thickness)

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


def _read_measurements(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(
            f"{path.parent} holds no {path.name}. Name the folders that `angus segment` made, one for each scan."
        )
    try:
        measurements = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    version = measurements.get("format_version") if isinstance(measurements, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, and this program reads version {FORMAT_VERSION}.")
    return measurements


def _read_frames(path: Path, *, shape: list[int]) -> np.ndarray:
    import nibabel

    try:
        pixels = np.asarray(nibabel.Nifti1Image.from_filename(path).dataobj, dtype=np.uint8)
    except (OSError, EOFError, zlib.error, nibabel.wrapstruct.WrapStructError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if list(pixels.shape) != shape:
        raise InputError(f"{path} has the shape {list(pixels.shape)}, but the scan that was measured has {shape}.")
    return pixels.T
