"""Weigh what a DICOM header says about the spacing. Several fields seem to give the distance between B-scans."""

import math
from dataclasses import replace

from angus_oct.io.formats.dicom_files import Frame
from angus_oct.io.formats.dicom_geometry import is_converted, on_localizer
from angus_oct.io.geometry import Layout
from angus_oct.io.scan import ScanInfo, Spacing
from angus_oct.io.spacing import UNSET, same_spacing

Verdict = tuple[float | None, str | None]  # the distance between B-scans, and a warning

# What OCT-Converter 0.7 writes for want of a value. `None` stands for a true one.
STAND_INS: dict[str, Spacing] = {
    "heidelberg": (0.01, None, 0.05),
    "zeiss": (0.002, 0.002, 0.004),
    "bioptigen": (0.02, 0.02, 0.2),
}
LOCALIZER_AGREEMENT = 0.05
BEAM_MM = 0.03  # no beam is wider
NARROW = 2 / 3  # of a B-scan's length: a field that spans less is not square


def with_spacing(info: ScanInfo, frames: list[Frame], layout: Layout) -> tuple[ScanInfo, float | None]:
    """Also gives the localizer's distance between B-scans in lateral pixels, for when the user has to give those."""
    first = frames[0]
    lateral, axial = _pixel_spacing(frames)
    between, thickness = layout.distance or _stated(first, "SpacingBetweenSlices"), _stated(first, "SliceThickness")
    in_columns = _localizer_distance(frames)
    if is_converted(frames):
        stated = (lateral, axial, between or thickness)
        lateral, axial, between = known = _without_stand_ins(stated, str(first.dataset.get("Manufacturer") or ""))
        if known != stated:
            info = info.warn("The header has OCT-Converter's stand-ins for the spacing, which are not used.")
        thickness = None

    doubt = None
    if in_columns:
        between, doubt = _by_localizer(lateral and in_columns * lateral, between, thickness)
    elif thickness and not between and len(frames) > 1 and layout.pattern in (None, "raster"):
        between, doubt = _by_thickness(thickness, lateral, columns=first.dataset.Columns, count=len(frames))
    return replace(info, spacing_mm=(lateral, axial, between)).warn(*filter(None, [doubt])), in_columns


def _by_localizer(located: float | None, between: float | None, thickness: float | None) -> Verdict:
    stated = between or thickness
    if located and stated and math.isclose(located, stated, rel_tol=LOCALIZER_AGREEMENT):
        return stated, None  # which is not rounded to the localizer's pixels
    if located and between:
        return (
            located,
            f"B-scans are {located:.3g} mm apart on the localizer; the header's {between:.3g} mm is not used.",
        )
    return located, None


def _by_thickness(thickness: float, lateral: float | None, *, columns: int, count: int) -> Verdict:
    if lateral and NARROW < (thickness * count) / (lateral * columns) < 1 / NARROW:
        return thickness, None
    if thickness <= BEAM_MM or (lateral and same_spacing(thickness, lateral)):
        return None, f"SliceThickness, {thickness:.3g} mm, seems a pixel's width and not the B-scans' distance."
    return thickness, f"Only SliceThickness gives the distance between B-scans; check its {thickness:.3g} mm."


def _stated(frame: Frame, keyword: str) -> float | None:
    mm = frame.get("PixelMeasuresSequence", keyword)
    return abs(float(mm)) if isinstance(mm, float) and mm and mm != UNSET else None


def _pixel_spacing(frames: list[Frame]) -> tuple[float | None, float | None]:
    """Lateral and axial, each unknown unless all frames agree on it."""
    lateral, axial = (
        values[0] if all(mm and mm != UNSET and same_spacing(mm, values[0]) for mm in values) else None
        for values in zip(*(frame.pixel_spacing for frame in frames), strict=True)
    )
    return lateral, axial


def _localizer_distance(frames: list[Frame]) -> float | None:
    layout, columns = on_localizer(frames), frames[0].dataset.Columns
    if layout is None or layout.length is None or layout.distance is None:
        return None
    # A projection of the scan itself has a row for each B-scan, and so no square pixels.
    is_projection = math.isclose(layout.distance, 1, rel_tol=1e-3) and abs(layout.length - columns) <= 1
    return None if is_projection else layout.distance_in_columns(columns)


def _without_stand_ins(stated: Spacing, maker: str) -> Spacing:
    if "optovue" in maker.lower():  # it gives the fundus camera's pixels
        return None, None, None
    for name, stand_ins in STAND_INS.items():
        pairs = enumerate(zip(stated, stand_ins, strict=True))
        same = {axis: math.isclose(mm, stand_in) for axis, (mm, stand_in) in pairs if mm and stand_in}
        if name in maker.lower() or all(same.values()):  # an anonymiser may have removed the maker
            lateral, axial, between = (None if same.get(axis) else mm for axis, mm in enumerate(stated))
            return lateral, axial, between
    return stated
