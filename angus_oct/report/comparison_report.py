"""comparison.html, comparison.csv and comparison.json."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from angus_oct.io.files import write_whole
from angus_oct.quantify.classes import class_styles
from angus_oct.quantify.columns import figure_columns
from angus_oct.quantify.comparison import Comparison
from angus_oct.report import content
from angus_oct.report.comparison_maps import comparison_maps
from angus_oct.report.content import Row, Table, Tile
from angus_oct.report.page import render_page
from angus_oct.report.style import date_and_time, eye_name, nanolitres, number, signed
from angus_oct.report.trend import Series, Trend
from angus_oct.results.summary import write_csv


def write_comparison(folder: str | Path, comparison: Comparison) -> dict[str, Any]:
    """Write the three files, and return the figures."""
    folder, figures = Path(folder), comparison.measure()
    visits, latest = figures["visits"], comparison.visits[-1].measurements
    series = list(_series(visits, comparison.classes))
    times = [visit.time.timestamp() for visit in comparison.visits if visit.time] if comparison.dated else None
    width, height = figures["common_field_mm"]
    facts = {
        "From": date_and_time(visits[0]["acquired"]) or visits[0]["name"],
        "To": date_and_time(visits[-1]["acquired"]) or visits[-1]["name"],
        "Area that all visits cover": f"{width:.1f} × {height:.1f} mm",
        "Aligned and centred on": "the fovea" if comparison.aligned_on == "fovea" else "the scans, not the fovea",
        "Model": (figures["model"] or "unknown")[:12],
    }
    page = render_page(
        "comparison.html",
        title=f"Change over {len(visits)} visits",
        eye=eye_name(figures["laterality"]),
        facts=facts,
        warnings=figures["warnings"],
        tiles=[_tile(one) for one in series],
        trends=[Trend(one, times=times) for one in series],
        table=_table(visits, series),
        maps=comparison_maps(comparison, visits),
        notes=content.notes(latest),
    )
    rows = ({"name": visit["name"], "acquired": visit["acquired"], **figure_columns(visit)} for visit in visits)
    write_whole(folder / "comparison.html", page)
    write_csv(folder / "comparison.csv", rows)
    write_whole(folder / "comparison.json", json.dumps(figures, indent=2))
    return figures


def _series(visits: Sequence[Mapping[str, Any]], classes: Mapping[str, int]) -> Iterator[Series]:
    for style in class_styles(classes):
        volumes = [visit["classes"][style.name]["volume_nl"] for visit in visits]
        yield Series(title=style.title, unit="nL", colour=style.colour, values=volumes, write=nanolitres)
    central = [content.thickness_by_region(visit).get("C0") for visit in visits]
    if any(central):
        yield Series(title=content.CENTRAL_THICKNESS, unit="µm", colour=None, values=central, write=number)


def _tile(series: Series) -> Tile:
    detail = f"from {series.write(series.values[0])} to {series.write(series.values[-1])} {series.unit}"
    value = signed(series.change, series.write)
    return Tile(title=series.title, value=value, unit=series.unit, detail=detail, colour=series.colour)


def _table(visits: Sequence[Mapping[str, Any]], series: Sequence[Series]) -> Table:
    rows = [
        Row(
            title=f"{index + 1} · {visit['name']}",
            cells=[date_and_time(visit["acquired"]) or "unknown", *(one.write(one.values[index]) for one in series)],
        )
        for index, visit in enumerate(visits)
    ]
    return Table(header=["Visit", "Acquired", *(f"{one.title}, {one.unit}" for one in series)], rows=rows)
