"""The figures of measurements.json that come from the ETDRS grid, with None for what cannot be known."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from angus_oct.quantify.etdrs import DISCS, RINGS, SECTORS, Grid

NL_PER_MM3 = 1000
UM_PER_MM = 1000
NL_DIGITS = 4


def regional_volumes(grid: Grid | None, heights: np.ndarray, *, axial_mm: float | None) -> dict[str, Any]:
    """One class's volume by region, from its pixels per A-scan."""
    volumes = grid.integrals(heights * axial_mm * NL_PER_MM3) if grid and axial_mm else None
    return {
        "central_nl": _select(volumes, DISCS, digits=NL_DIGITS),
        "rings_nl": _select(volumes, RINGS, digits=NL_DIGITS),
        "etdrs_nl": _select(volumes, SECTORS, digits=NL_DIGITS),
    }


def regional_thickness(grid: Grid | None, thickness: np.ndarray | None, *, axial_mm: float | None) -> dict[str, Any]:
    """The retina's mean thickness by region, from its pixels per A-scan."""
    means = grid.means(thickness * axial_mm * UM_PER_MM) if grid and axial_mm and thickness is not None else None
    return {
        "retina_thickness_um": _select(means, SECTORS, digits=1),
        "retina_ring_thickness_um": _select(means, RINGS, digits=1),
    }


def _select(
    values: Mapping[str, float | None] | None, regions: Iterable[str], *, digits: int
) -> dict[str, float | None] | None:
    if values is None:
        return None
    return {region: None if (value := values[region]) is None else round(value, digits) for region in regions}
