"""Decide a scan's spacing and B-scan positions from what its header claims and what the user gives."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.header import Header
from angus_oct.io.override import overrule
from angus_oct.io.scan import ScanInfo

AGREEMENT = 0.025  # headers and users round: 0.002 for 0.00196
UNSET = 1.0  # what writers store when they know no spacing


class Axis(NamedTuple):
    name: str
    finest_mm: float
    coarsest_mm: float
    longest_mm: float


AXES = (Axis("lateral", 0.001, 0.5, 30), Axis("axial", 0.0005, 0.1, 15), Axis("B-scan", 0.001, 10, 30))


def settle_spacing(header: Header, given: Sequence[float | None] | None, *, override: bool = False) -> ScanInfo:
    """The header's information with a spacing that is plausible or unknown, and with the pattern and positions."""
    info, (columns, rows, count) = header.info, header.shape
    steps = header.steps or tuple(range(count))
    if count == 1 and info.pattern != "circle":
        info = replace(info, pattern="line")
    # Only parallel B-scans have a distance between them.
    extents = (columns, rows, steps[-1]) if info.pattern in (None, "raster") else (columns, rows)

    spacing = [None if mm in (0, UNSET) else mm for mm in info.spacing_mm[: len(extents)]]
    fault = _implausible(spacing, extents)
    if fault:  # within a B-scan, the likely cause is a wrong unit, which spoils every axis
        spacing = [None] * len(extents) if _implausible(spacing[:2], extents) else [*spacing[:2], None]
    if given is not None:
        wanted = _checked(given, extents)
        for index, (axis, own, mm) in enumerate(zip(AXES, spacing, wanted, strict=False)):
            if mm and (not own or override):
                spacing[index] = mm
            if mm and own and not same_spacing(own, mm):
                conflict = f"--spacing gives {mm:g} mm for the {axis.name} axis, but the file says {own:g} mm"
                info = overrule(info, "spacing_mm", conflict, override=override)
        is_open = wanted[2:] == [None] and (not spacing[2] or "spacing_mm" in info.overridden)
        if is_open and header.distance_in_columns and spacing[0]:
            spacing[2] = header.distance_in_columns * spacing[0]

    if None in spacing:
        missing = ", ".join(axis.name for axis, mm in zip(AXES, spacing, strict=False) if mm is None)
        cause = f"The file's spacing is not used: {fault}." if fault else f"The spacing is unknown ({missing})."
        gain = "more than pixels" if None in spacing[:2] else "volumes"
        info = info.warn(f"{cause} Give it in mm with --spacing LATERAL AXIAL BSCAN to measure {gain}.")
    lateral, axial, between = (*spacing, None)[:3]
    info = replace(info, spacing_mm=(lateral, axial, between))
    if between is not None:
        info = replace(info, pattern="raster", positions_mm=tuple(step * between for step in steps))
    return info.warn(*_gaps(steps, between)) if len(extents) == 3 else info


def same_spacing(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=AGREEMENT)


def _checked(given: Sequence[float | None], extents: Sequence[float]) -> list[float | None]:
    if isinstance(given, str) or np.asarray(given).shape not in ((2,), (3,)):
        raise InputError(f"--spacing takes two or three numbers, LATERAL AXIAL [BSCAN] in mm, not {given!r}")
    wanted = [None if mm is None else float(mm) for mm in (*given, None)[: len(extents)]]
    if fault := _implausible(wanted, extents):
        raise InputError(f"--spacing is in mm, in the order LATERAL AXIAL BSCAN, and {fault}")
    return wanted


def _implausible(spacing: Sequence[float | None], extents: Sequence[float]) -> str | None:
    for axis, mm, extent in zip(AXES, spacing, extents, strict=False):
        if mm is not None and not (axis.finest_mm <= mm <= axis.coarsest_mm and mm * extent <= axis.longest_mm):
            return f"{mm:g} mm on the {axis.name} axis gives a field of view of {mm * extent:g} mm, which no OCT has"
    return None


def _gaps(steps: Sequence[float], between: float | None) -> list[str]:
    gaps = np.diff(steps)
    uneven = np.flatnonzero(np.abs(gaps - 1) > 0.25)
    if not len(uneven):
        return []
    named = [
        f"{gaps[index]:.2g} times the usual distance{f' ({gaps[index] * between:.3g} mm)' if between else ''} "
        f"between B-scans {index + 1} and {index + 2}"
        for index in uneven[:5]
    ]
    more = f", and {len(uneven) - 5} more" if len(uneven) > 5 else ""
    return [f"B-scans are missing or unevenly spaced: a gap of {', '.join(named)}{more} (counted from 1)."]
