"""From labels to the contents of measurements.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from angus_oct import __version__
from angus_oct.errors import InputError
from angus_oct.io.scan import ScanInfo
from angus_oct.quantify.etdrs import Grid, nasal_sign
from angus_oct.quantify.field import Field, is_stack
from angus_oct.quantify.figures import NL_DIGITS, NL_PER_MM3, regional_thickness, regional_volumes
from angus_oct.quantify.fovea import find_fovea
from angus_oct.quantify.frames import frames_of
from angus_oct.quantify.lesions import ANOMALY, count_lesions, lesion_heights
from angus_oct.quantify.quality import retina_warnings, signal_warnings
from angus_oct.quantify.retina import Retina

FORMAT_VERSION = 1

# The source's path is left out: folders are often named after patients.
_SCAN_KEYS = (
    "name",
    "laterality",
    "acquired",
    "device",
    "patient_key",
    "pattern",
    "region",
    "spacing_mm",
    "lateral_direction",
    "bscan_direction",
    "positions_mm",
)


def measure(
    labels: torch.Tensor,
    classes: Mapping[str, int],
    info: ScanInfo,
    *,
    retina: torch.Tensor | None = None,
    image: torch.Tensor | None = None,
    grid_centre: str = "fovea",
    model: str | None = None,
) -> dict[str, Any]:
    """Measure one scan's lesions and retina. docs/measurements.md describes every key of the result.

    Args:
        labels: a label map of shape (1, lateral, axial, B-scan).
        classes: the label of each class, by name.
        retina: a 0/1 mask from the inner limiting membrane to Bruch's membrane. Thickness and the fovea need it.
        image: the scan as read. It gives the signal warning, and finds a fovea that has lost its pit.
        grid_centre: "fovea" or "scan".
        model: the hash of the model that made the labels.
    """
    _check(labels, retina=retina, image=image, grid_centre=grid_centre)
    _, columns, _, bscans = labels.shape
    lateral_mm, axial_mm, _ = info.spacing_mm
    frames = frames_of(labels)
    pixels = None if image is None else frames_of(image)
    bounds = None if retina is None else Retina.of(frames_of(retina))
    heights = lesion_heights(frames, classes)
    field = Field.of(info, columns=columns, bscans=bscans) if axial_mm else None

    grid, placement, warnings = None, None, list(info.warnings)
    if field and axial_mm and info.region != "disc":
        fovea = None
        if grid_centre == "fovea" and bounds:
            lesions = sum((heights[name] for name in classes if name != ANOMALY), np.zeros_like(bounds.height))
            fovea = find_fovea(field, bounds, lesions=lesions, image=pixels, axial_mm=axial_mm)
        centre = fovea or field.centre_mm
        grid = Grid(field, centre=centre, laterality=info.laterality)
        placement = {
            "centre": "fovea" if fovea else "scan",
            "requested": grid_centre,
            "centre_mm": list(centre),
            "quadrants": nasal_sign(field, info.laterality) is not None,
        }
        warnings += _grid_warnings(placement, field, has_retina=bounds is not None)

    def measure_class(name: str) -> dict[str, Any]:
        count = int(heights[name].sum())
        volume = field.integrate(heights[name]) * axial_mm * NL_PER_MM3 if field and axial_mm else None
        areas = heights[name].sum(axis=1) * lateral_mm * axial_mm if lateral_mm and axial_mm else None
        return {
            "label": int(classes[name]),
            "pixels": count,
            "count": count_lesions(frames, classes[name], heights=heights[name], joined=is_stack(info, bscans=bscans)),
            "volume_nl": None if volume is None else round(volume, NL_DIGITS),
            **regional_volumes(grid, heights[name], axial_mm=axial_mm),
            "area_mm2": None if areas is None else round(float(areas.sum()), 6),
            "bscan_areas_mm2": None if areas is None or field else areas.round(6).tolist(),
        }

    warnings += signal_warnings(pixels) if pixels is not None else []
    warnings += retina_warnings(bounds) if bounds else []
    return {
        "format_version": FORMAT_VERSION,
        "software": f"angus-oct {__version__}",
        "model": model,
        **{key: list(value) if isinstance(value := getattr(info, key), tuple) else value for key in _SCAN_KEYS},
        "shape": list(labels.shape[1:]),
        "grid": placement,
        "classes": {name: measure_class(name) for name in classes},
        **regional_thickness(grid, bounds.thickness if bounds else None, axial_mm=axial_mm),
        "warnings": warnings,
    }


def scan_info(measurements: Mapping[str, Any]) -> ScanInfo:
    """What stored measurements say about their scan."""
    fields: dict[str, Any] = {key: measurements[key] for key in _SCAN_KEYS}
    fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
    return ScanInfo(**fields)


def field_of(measurements: Mapping[str, Any]) -> Field | None:
    """The field of a measured scan, or None if the scan has no volumes."""
    info, (columns, _, bscans) = scan_info(measurements), measurements["shape"]
    return Field.of(info, columns=columns, bscans=bscans) if info.spacing_mm[1] else None


def _check(labels: torch.Tensor, *, retina: torch.Tensor | None, image: torch.Tensor | None, grid_centre: str) -> None:
    if grid_centre not in ("fovea", "scan"):
        raise InputError(f"The grid's centre is 'fovea' or 'scan', not {grid_centre!r}.")
    if labels.ndim != 4 or labels.shape[0] != 1:
        raise InputError(f"Labels have the shape (1, lateral, axial, B-scan), not {tuple(labels.shape)}.")
    for name, volume in {"retina": retina, "image": image}.items():
        if volume is not None and volume.shape != labels.shape:
            raise InputError(f"The {name} has the shape {tuple(volume.shape)}, the labels {tuple(labels.shape)}.")


def _grid_warnings(placement: Mapping[str, Any], field: Field, *, has_retina: bool) -> list[str]:
    warnings = []
    if placement["centre"] != placement["requested"]:
        cause = "was not found" if has_retina else "was not looked for without the retina's surfaces"
        warnings.append(f"The fovea {cause}, so the ETDRS grid is centred on the scan.")
    if not placement["quadrants"]:
        cause = "The eye is unknown (see --laterality)" if field.oriented else "The scan's directions are unknown"
        warnings.append(f"{cause}, so the grid has only its centre and rings.")
    return warnings
