"""Measurements as the flat columns of a table."""

from collections.abc import Mapping
from typing import Any

from angus_oct.quantify.figures import list_figures


def scan_columns(measurements: Mapping[str, Any]) -> dict[str, Any]:
    """A scan's row. Every scan of one model has the same columns."""
    identity = ("name", "patient", "visit", "laterality", "acquired", "device", "pattern")
    return {
        **{key: measurements.get(key) for key in identity},
        "scan_region": measurements.get("region"),
        "bscans": measurements["shape"][2],
        "grid_centre": (measurements["grid"] or {}).get("centre"),
        "review_score": measurements.get("review_score"),
        **{key: measurements.get(key, False) for key in ("corrected", "reviewed")},
        **figure_columns(measurements),
        "model": measurements["model"],
        **{key: " ".join(measurements.get(key, ())) for key in ("review_reasons", "warnings")},
    }


def figure_columns(figures: Mapping[str, Any]) -> dict[str, float | None]:
    """The figures of a scan, or of a comparison's visit or change: the total volumes and the thickness first."""
    listed = [
        one for one in list_figures(figures) if one.kind != "class" or one.path[2] in figures["classes"][one.name]
    ]
    first = [one for one in listed if one.path[-1] == "volume_nl" or one.kind == "retina"]
    return dict.fromkeys(one.column for one in first) | {one.column: one.of(figures) for one in listed}
