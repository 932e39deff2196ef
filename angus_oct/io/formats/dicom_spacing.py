"""Weigh what a DICOM header says about the spacing. Several fields seem to give the distance between B-scans."""

import math
from dataclasses import replace

from angus_oct.io.formats.dicom_files import Frame
from angus_oct.io.formats.dicom_geometry import is_converted, on_localizer
from angus_oct.io.geometry import Layout
from angus_oct.io.scan import ScanInfo, Spacing
from angus_oct.io.spacing import UNSET, same_spacing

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

    if in_columns:
        located, stated_mm = lateral and in_columns * lateral, between or thickness
        if located and stated_mm and math.isclose(located, stated_mm, rel_tol=LOCALIZER_AGREEMENT):
            located = stated_mm  # which is not rounded to the localizer's pixels
        elif located and between:
            info = info.warn(
                f"B-scans are {located:.3g} mm apart on the localizer; the header's {between:.3g} mm is not used."
            )
        between = located
    elif thickness and not between and len(frames) > 1 and layout.pattern in (None, "raster"):
        length = lateral and lateral * first.dataset.Columns
        if length and NARROW < thickness * len(frames) / length < 1 / NARROW:
            between = thickness
        elif thickness <= BEAM_MM or (lateral and same_spacing(thickness, lateral)):
            info = info.warn(
                f"SliceThickness, {thickness:.3g} mm, seems a pixel's width and not the B-scans' distance."
            )
        else:
            between = thickness
            info = info.warn(f"Only SliceThickness gives the distance between B-scans; check its {thickness:.3g} mm.")
    return replace(info, spacing_mm=(lateral, axial, between)), in_columns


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
        same = [
            bool(mm and stand_in and math.isclose(mm, stand_in)) for mm, stand_in in zip(stated, stand_ins, strict=True)
        ]
        # An anonymiser may have removed the maker, and a single B-scan has no distance.
        if name in maker.lower() or all(
            hit or not (mm and stand_in) for hit, mm, stand_in in zip(same, stated, stand_ins, strict=True)
        ):
            lateral, axial, between = (None if hit else mm for hit, mm in zip(same, stated, strict=True))
            return lateral, axial, between
    return stated
