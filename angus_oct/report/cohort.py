"""index.html: a cohort's scans, made from its table alone."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from angus_oct.io.identity import protected_key
from angus_oct.quantify.classes import class_styles
from angus_oct.quantify.figures import UM, Unit
from angus_oct.report import content
from angus_oct.report.overlay import legend_share
from angus_oct.report.page import render_page
from angus_oct.report.style import UNKNOWN, counted, date_and_time, visit_label, written

COHORT_PAGE = "index.html"

_THICKNESS = "thickness_C0_um"
_OWN_COLUMNS = frozenset(
    {"name", "status", "error", "patient", "patient_key", "visit", "laterality", "acquired", "date", "device"}
    | {"pattern", "scan_region", "grid_centre", "model", "review_reasons", "warnings"}
)


def cohort_page(rows: Iterable[Mapping[str, Any]], *, order: Sequence[str] = ()) -> str:
    """The page for the rows of summary.csv. It links to each scan's report and overlay, and opens neither.

    Args:
        order: the names as the study lists have them, for visits without a date.
    """
    rows, places = list(rows), {name: place for place, name in enumerate(order)}
    columns = dict.fromkeys(key for keys in dict.fromkeys(map(tuple, rows)) for key in keys)
    names = [key.removesuffix("_volume_nl") for key in columns if key.endswith("_volume_nl")]
    styles = class_styles({name: label for label, name in enumerate(names, 1) if f"{name}_pixels" in columns})
    figures: list[dict[str, Any]] = [{"title": one.title, "short": one.name, "colour": one.colour} for one in styles]
    sources = [{f"{style.name}_{key}": unit for key, unit in content.AMOUNTS.items()} for style in styles]
    if any(row.get(_THICKNESS) for row in rows):
        figures.append({"title": content.CENTRAL_THICKNESS, "short": content.CENTRAL_THICKNESS, "colour": None})
        sources.append({_THICKNESS: UM})

    eyes: dict[tuple[str, str, bool], int] = {}
    scans = []
    for row in rows:
        patient, eye = row.get("patient") or protected_key(row.get("patient_key")), row.get("laterality")
        is_disc = row.get("scan_region") == "disc"
        group = eyes.setdefault((patient, eye, is_disc), len(eyes)) if patient and eye else None
        trend = {"group": group, "place": places.get(row["name"], -1), "disc": is_disc}
        scans.append(_scan(row) | trend | {"figures": [_first_known(row, units) for units in sources]})
    failed = sum(bool(scan["failed"]) for scan in scans)
    counts = {
        "Scans with a result": len(scans) - failed,
        "Failed": failed,
        "With warnings": sum(bool(scan["warnings"]) for scan in scans),
        "Reviewed": sum(bool(scan["standing"]) for scan in scans),
        "Of those, corrected": sum(bool(row.get("corrected")) for row in rows),
    }
    context = {"counts": counts, "figures": figures, "scans": scans, "legend_share": legend_share(styles)}
    return render_page("cohort.html", title=counted(len(scans), "scan"), **context)


def quoted(name: str) -> str:
    """A folder's name as part of an address."""
    return quote(os.fsencode(name), safe="")


def _scan(row: Mapping[str, Any]) -> dict[str, Any]:
    others = [
        f"{key}: {cell}" for key, cell in row.items() if cell and isinstance(cell, str) and key not in _OWN_COLUMNS
    ]
    return {
        **visit_label(row),
        **{key: row.get(key) or "" for key in ("name", "patient", "visit", "laterality", "error", "warnings")},
        "folder": quoted(row["name"]),
        "failed": row.get("status") == "failed",
        "date": date_and_time(row.get("acquired") or row.get("date")),
        "score": row.get("review_score"),
        "standing": content.standing(row),
        "reasons": row.get("review_reasons") or "",
        "others": " · ".join(filter(None, [row.get("device"), *others])),
    }


def _first_known(row: Mapping[str, Any], units: Mapping[str, Unit]) -> tuple[float | None, str, str]:
    """The value, text and unit of the first of these columns that the row fills."""
    for column, unit in units.items():
        if (value := row.get(column)) is not None:
            return value, written(value, unit), unit.symbol
    return None, UNKNOWN, ""
