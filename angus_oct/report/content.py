"""What a report says in words. The HTML pages, the PDF and the DICOM SR all take it from here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from angus_oct.quantify.classes import ANOMALY, FOCI, ClassStyle
from angus_oct.quantify.etdrs import MIN_COVERAGE
from angus_oct.quantify.field import is_stack
from angus_oct.quantify.figures import MM2, NL, PIXELS
from angus_oct.quantify.noise import volume_noise_nl
from angus_oct.quantify.record import field_of, scan_info
from angus_oct.report.style import counted, date_and_time, number, styles_of, written

THICKNESS = "Retinal thickness"
CENTRAL_THICKNESS = "Central thickness"
NOISE = "scan-to-scan noise"
AMOUNTS = {"volume_nl": NL, "area_mm2": MM2, "pixels": PIXELS}  # a class's headline is the first that is known

_PATTERN_NAMES = {"raster": "Raster", "line": "Line scan", "radial": "Radial scan", "circle": "Circle scan"}
_NOUNS = {ANOMALY: ("region",), FOCI: ("focus", "foci")}


@dataclass(frozen=True, kw_only=True)
class Tile:
    title: str
    value: str
    unit: str
    detail: str
    colour: str | None = None
    within_noise: bool = False


def facts(measurements: Mapping[str, Any]) -> dict[str, str]:
    """What identifies the examination, as far as it is known."""
    columns, rows, bscans = measurements["shape"]
    pattern = _PATTERN_NAMES.get(measurements["pattern"], "Scan")
    region = f" of the {measurements['region']}" if measurements["region"] else ""
    spacing = [f"{mm * 1000:.1f}" for mm in measurements["spacing_mm"] if mm]
    known = {
        "Patient": measurements["patient"],
        "Visit": measurements["visit"],
        "Acquired": date_and_time(measurements["acquired"]),
        "Device": measurements["device"],
        f"{pattern}{region}": f"{counted(bscans, 'B-scan')} of {columns} × {rows}",
        "Spacing": f"{' × '.join(spacing)} µm" if all(measurements["spacing_mm"][:2]) else "unknown",
        "Model": (measurements["model"] or "")[:12],
    }
    return {name: value for name, value in known.items() if value}


def tiles(measurements: Mapping[str, Any]) -> list[Tile]:
    """The headline figures."""
    headlines = [_class_tile(style, measurements) for style in styles_of(measurements)]
    if thickness := measurements["retina_thickness_um"]:
        detail = f"1 mm around the {'fovea' if measurements['grid']['centre'] == 'fovea' else 'scan’s centre'}"
        headlines.append(Tile(title=CENTRAL_THICKNESS, value=number(thickness["C0"]), unit="µm", detail=detail))
    return headlines


def placement(measurements: Mapping[str, Any]) -> str:
    """Where the grid lies, or why there is none."""
    if grid := measurements["grid"]:
        centre = "the detected fovea" if grid["centre"] == "fovea" else "the scan, not on the fovea"
        return f"The ETDRS grid is centred on {centre}."
    if field_of(measurements):
        return "A scan of the optic disc has no macular figures."
    if not is_stack(scan_info(measurements), bscans=measurements["shape"][2]):
        pattern = measurements["pattern"]
        scan = _PATTERN_NAMES[pattern].lower() if pattern in ("line", "radial", "circle") else "single B-scan"
        return f"A {scan} has no volumes and no ETDRS grid: they need a raster of parallel B-scans."
    unknown = "distance between its B-scans" if all(measurements["spacing_mm"][:2]) else "size of its pixels"
    return f"The scan has no volumes and no ETDRS grid, because the {unknown} is unknown."


def standing(measurements: Mapping[str, Any]) -> str | None:
    """In a word, what a user has done to the labels."""
    return "Corrected" if measurements.get("corrected") else "Reviewed" if measurements.get("reviewed") else None


def review(measurements: Mapping[str, Any]) -> list[str]:
    """Who vouches for the labels or, if nobody does, why they may be wrong."""
    if measurements["corrected"]:
        return ["A user corrected the labels, and the figures come from that correction."]
    if measurements["reviewed"]:
        return ["A user reviewed the labels and left them as they are."]
    if (score := measurements["review_score"]) is None:
        return list(measurements["review_reasons"])
    return [f"Review score {score:.2f}, from 0 (likely right) to 1 (likely wrong).", *measurements["review_reasons"]]


def notes(measurements: Mapping[str, Any]) -> list[str]:
    """How to read the figures."""
    lines = []
    if measurements["retina_thickness_um"]:
        lines.append("Thickness runs from the inner limiting membrane to Bruch’s membrane, and includes any lesion.")
    if measurements["layer_thickness_um"]:
        lines.append("A layer’s thickness is its tissue alone, without fluid, SHRM, drusen and PED.")
    if (field := field_of(measurements)) and field.gaps.any():
        lines.append("The maps are blank where B-scans are missing. Volumes bridge such a gap from its two sides.")
    if measurements["grid"]:
        lines.append(f"A dash marks a region of which less than {MIN_COVERAGE:.0%} could be measured.")
    info = scan_info(measurements)
    if is_stack(info, bscans=measurements["shape"][2]) and not (info.lateral_direction and info.bscan_direction):
        lines.append("The maps have the first B-scan at the top, which need not be superior.")
    if any(_is_within_noise(name, measurements) for name in measurements["classes"]):
        lines.append(f"An amount within {NOISE} cannot be told from none.")
    if ANOMALY in measurements["classes"]:
        lines.append("An anomaly is tissue that looks unlike a healthy retina. It is not counted as fluid.")
    return lines


def _class_tile(style: ClassStyle, measurements: Mapping[str, Any]) -> Tile:
    figures, bscans = measurements["classes"][style.name], measurements["shape"][2]
    amount, unit = next((figures[key], unit) for key, unit in AMOUNTS.items() if figures[key] is not None)
    detail = counted(figures["count"], *_NOUNS.get(style.name.lower(), ("lesion",)))
    if not figures["count"]:
        detail = "none found"
    elif unit != NL and bscans > 1:
        detail = f"summed over {bscans} B-scans; {detail}"
    if faint := _is_within_noise(style.name, measurements):
        detail += f"; within {NOISE}"
    value = written(amount, unit)
    return Tile(
        title=style.title, value=value, unit=unit.symbol, detail=detail, colour=style.colour, within_noise=faint
    )


def _is_within_noise(name: str, measurements: Mapping[str, Any]) -> bool:
    field, volume = field_of(measurements), measurements["classes"][name]["volume_nl"]
    return bool(field and volume and volume < (volume_noise_nl(name, volume, step_mm=field.step_mm) or 0))
