"""What a report says, in words and formatted figures. The HTML page and the PDF both lay this out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from angus_oct.quantify.classes import ANOMALY, ClassStyle
from angus_oct.quantify.etdrs import DISCS, MIN_COVERAGE, RINGS, SECTORS
from angus_oct.quantify.field import is_stack
from angus_oct.quantify.record import scan_info
from angus_oct.report.style import date_and_time, nanolitres, number, styles_of

THICKNESS = "Retinal thickness"
CENTRAL_THICKNESS = "Central thickness"
SECTOR_NAMES = {
    "C0": "Centre",
    **{
        f"{side[0].upper()}{ring}": f"{ring_name} {side}"
        for ring, ring_name in ((1, "Inner"), (2, "Outer"))
        for side in ("nasal", "superior", "temporal", "inferior")
    },
}
RING_NAMES = {"C0": "Centre", "inner": "Inner ring", "outer": "Outer ring"}
_PATTERN_NAMES = {"raster": "Raster", "line": "Line scan", "radial": "Radial scan", "circle": "Circle scan"}


@dataclass(frozen=True, kw_only=True)
class Tile:
    title: str
    value: str
    unit: str
    detail: str
    colour: str | None = None


@dataclass(frozen=True, kw_only=True)
class Row:
    title: str
    cells: list[str]
    colour: str | None = None


@dataclass(frozen=True, kw_only=True)
class Table:
    header: list[str]
    rows: list[Row]


def facts(measurements: Mapping[str, Any]) -> dict[str, str]:
    """What identifies the examination, as far as it is known."""
    columns, rows, bscans = measurements["shape"]
    pattern = _PATTERN_NAMES.get(measurements["pattern"], "Scan")
    region = f" of the {measurements['region']}" if measurements["region"] else ""
    spacing = [f"{mm * 1000:.1f}" for mm in measurements["spacing_mm"] if mm]
    known = {
        "Acquired": date_and_time(measurements["acquired"]),
        "Device": measurements["device"],
        f"{pattern}{region}": f"{_count(bscans, 'B-scan')} of {columns} × {rows}",
        "Spacing": f"{' × '.join(spacing)} µm" if all(measurements["spacing_mm"][:2]) else "unknown",
        "Model": (measurements["model"] or "")[:12],
    }
    return {name: value for name, value in known.items() if value}


def tiles(measurements: Mapping[str, Any]) -> list[Tile]:
    """The headline figures."""
    headlines = [_class_tile(style, measurements["classes"][style.name]) for style in styles_of(measurements)]
    if thickness := measurements["retina_thickness_um"]:
        detail = f"1 mm around the {'fovea' if measurements['grid']['centre'] == 'fovea' else 'scan’s centre'}"
        headlines.append(Tile(title=CENTRAL_THICKNESS, value=number(thickness["C0"]), unit="µm", detail=detail))
    return headlines


def volume_table(measurements: Mapping[str, Any]) -> Table | None:
    """Each class in the central discs and in the whole scan."""
    if not measurements["grid"]:
        return None
    rows = []
    for style in styles_of(measurements):
        figures = measurements["classes"][style.name]
        volumes = [*figures["central_nl"].values(), figures["volume_nl"]]
        rows.append(Row(title=style.title, colour=style.colour, cells=[nanolitres(nl) for nl in volumes]))
    return Table(header=["Volume, nL", *(f"Central {disc[0]} mm" for disc in DISCS), "Whole scan"], rows=rows)


def sector_table(measurements: Mapping[str, Any]) -> Table | None:
    """Thickness and volumes by sector, or by ring if the directions are unknown."""
    if not measurements["grid"]:
        return None
    names = SECTOR_NAMES if measurements["grid"]["quadrants"] else RING_NAMES
    rows = []
    if thickness := thickness_by_region(measurements):
        rows.append(Row(title=f"{THICKNESS}, µm", cells=[number(thickness[region]) for region in names]))
    for style in styles_of(measurements):
        volumes = volume_by_region(measurements["classes"][style.name])
        cells = [nanolitres(volumes[region]) for region in names]
        rows.append(Row(title=f"{style.title}, nL", colour=style.colour, cells=cells))
    return Table(header=["", *names.values()], rows=rows)


def thickness_by_region(measurements: Mapping[str, Any]) -> dict[str, float | None]:
    return (measurements["retina_thickness_um"] or {}) | (measurements["retina_ring_thickness_um"] or {})


def volume_by_region(figures: Mapping[str, Any]) -> dict[str, float | None]:
    return (figures["etdrs_nl"] or dict.fromkeys(SECTORS)) | (figures["rings_nl"] or dict.fromkeys(RINGS))


def placement(measurements: Mapping[str, Any]) -> str:
    """Where the grid lies, or why there is none."""
    if grid := measurements["grid"]:
        centre = "the detected fovea" if grid["centre"] == "fovea" else "the scan, not on the fovea"
        return f"The ETDRS grid is centred on {centre}."
    if measurements["region"] == "disc":
        return "A scan of the optic disc has no macular figures."
    return "Only a raster of B-scans with known spacing has volumes and an ETDRS grid."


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
    if measurements["grid"]:
        lines.append(f"A dash marks a region of which less than {MIN_COVERAGE:.0%} could be measured.")
    info = scan_info(measurements)
    if is_stack(info, bscans=measurements["shape"][2]) and not (info.lateral_direction and info.bscan_direction):
        lines.append("The maps have the first B-scan at the top, which need not be superior.")
    if ANOMALY in measurements["classes"]:
        lines.append("An anomaly is tissue that looks unlike a healthy retina. It is not counted as fluid.")
    return lines


def _class_tile(style: ClassStyle, figures: Mapping[str, Any]) -> Tile:
    if figures["volume_nl"] is not None:
        value, unit = nanolitres(figures["volume_nl"]), "nL"
    elif figures["area_mm2"] is not None:
        value, unit = number(figures["area_mm2"], digits=3), "mm²"
    else:
        value, unit = number(figures["pixels"]), "pixels"
    detail = _count(figures["count"], "region" if style.name == ANOMALY else "lesion")
    detail = detail if figures["count"] else "none found"
    return Tile(title=style.title, value=value, unit=unit, detail=detail, colour=style.colour)


def _count(count: int, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"
