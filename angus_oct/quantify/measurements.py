"""From labels to the contents of measurements.json."""

from collections.abc import Mapping
from functools import partial
from typing import Unpack

import numpy as np
import torch

from angus_oct import __version__
from angus_oct.errors import InputError
from angus_oct.io.scan import ScanInfo
from angus_oct.quantify.classes import class_styles
from angus_oct.quantify.etdrs import Grid, nasal_sign
from angus_oct.quantify.extent import Extent
from angus_oct.quantify.field import Field, is_stack
from angus_oct.quantify.figures import MM2, measure_figures
from angus_oct.quantify.fovea import find_fovea
from angus_oct.quantify.frames import frames_of
from angus_oct.quantify.lesions import count_lesions
from angus_oct.quantify.quality import retina_warnings, signal_warnings
from angus_oct.quantify.record import FORMAT_VERSION, Measurements, Placement, Remarks, scan_facts, with_defaults
from angus_oct.quantify.retina import reduce_retina
from angus_oct.quantify.runs import Runs


def measure(
    labels: torch.Tensor,
    classes: Mapping[str, int],
    info: ScanInfo,
    *,
    retina: torch.Tensor | None = None,
    layers: torch.Tensor | None = None,
    image: torch.Tensor | None = None,
    grid_centre: str = "fovea",
    model: str | None = None,
    **remarks: Unpack[Remarks],
) -> Measurements:
    """Measure one scan's lesions and retina. docs/measurements.md describes every key of the result.

    Args:
        labels: a label map of shape (1, lateral, axial, B-scan).
        classes: the label of each class, by name.
        retina: a 0/1 mask from the inner limiting membrane to Bruch's membrane. Thickness and the fovea need it.
        layers: the map of the ten layers, for their thickness. It serves as `retina` too.
        image: the scan as read. It gives the signal warning, and finds a fovea that has lost its pit.
        grid_centre: "fovea" or "scan".
        model: the hash of the model that made the labels.
        remarks: `patient`, `visit`, `review_score`, `review_reasons`, `corrected` and `reviewed`, which are stored.
    """
    _check(labels, {"retina": retina, "layer map": layers, "image": image}, grid_centre=grid_centre)
    if unknown := remarks.keys() - Remarks.__annotations__.keys():
        raise TypeError(f"measure() got an unexpected keyword argument '{min(unknown)}'")
    _, columns, _, bscans = labels.shape
    lateral_mm, axial_mm, _ = info.spacing_mm
    pixels = None if image is None else frames_of(image)
    bounds = reduce_retina(retina, layers)
    runs = Runs.of(frames_of(labels))
    heights = runs.heights(classes)
    field = Field.of(info, columns=columns, bscans=bscans) if axial_mm else None

    placement: Placement | None = None
    grid, warnings = None, list(info.warnings)
    if field and axial_mm and info.region != "disc":
        fovea = None
        if grid_centre == "fovea" and bounds:
            raising = (heights[style.name] for style in class_styles(classes) if not style.incidental)
            lesions = sum(raising, np.zeros_like(bounds.height))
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

    extent = partial(Extent, lateral_mm=lateral_mm, axial_mm=axial_mm, area=field, grid=grid)
    joined = is_stack(info, bscans=bscans)
    counts = {name: count_lesions(runs.where(runs.label == label), joined=joined) for name, label in classes.items()}
    extents = {name: extent(heights=heights[name], count=counts[name]) for name in classes}
    tissue = bounds.layer_thickness(runs, classes) if bounds else {}
    figures = measure_figures(
        extents,
        retina=extent(heights=bounds.thickness) if bounds else None,
        layers={name: extent(heights=one) for name, one in tissue.items()},
    )
    for name, label in classes.items():
        areas = None if field else extents[name].bscan_areas_mm2
        listed = None if areas is None else areas.round(MM2.digits).tolist()
        figures["classes"][name] = {"label": int(label), **figures["classes"][name], "bscan_areas_mm2": listed}

    warnings += signal_warnings(pixels) if pixels is not None else []
    warnings += retina_warnings(bounds) if bounds else []
    origin = {"format_version": FORMAT_VERSION, "software": f"angus-oct {__version__}", "model": model}
    scan = {**scan_facts(info), "shape": list(labels.shape[1:]), "grid": placement}
    return with_defaults({**origin, **scan, **figures, "warnings": warnings, **remarks})


def _check(labels: torch.Tensor, others: Mapping[str, torch.Tensor | None], *, grid_centre: str) -> None:
    if grid_centre not in ("fovea", "scan"):
        raise InputError(f"The grid's centre is 'fovea' or 'scan', not {grid_centre!r}.")
    if labels.ndim != 4 or labels.shape[0] != 1:
        raise InputError(f"Labels have the shape (1, lateral, axial, B-scan), not {tuple(labels.shape)}.")
    for name, volume in others.items():
        if volume is not None and volume.shape != labels.shape:
            raise InputError(f"The {name} has the shape {tuple(volume.shape)}, the labels {tuple(labels.shape)}.")


def _grid_warnings(placement: Placement, field: Field, *, has_retina: bool) -> list[str]:
    warnings = []
    if placement["centre"] != placement["requested"]:
        cause = "was not found" if has_retina else "was not looked for without the retina's surfaces"
        warnings.append(f"The fovea {cause}, so the ETDRS grid is centred on the scan.")
    if not placement["quadrants"]:
        cause = "The eye is unknown (see --laterality)" if field.oriented else "The scan's directions are unknown"
        warnings.append(f"{cause}, so the grid has only its centre and rings.")
    return warnings
