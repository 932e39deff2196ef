"""comparison.html, comparison.csv and comparison.json."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from angus_oct.io.files import write_whole
from angus_oct.io.tables import write_csv
from angus_oct.quantify.classes import ClassStyle, class_styles
from angus_oct.quantify.columns import figure_columns
from angus_oct.quantify.comparison import Comparison
from angus_oct.quantify.figures import NL, UM, Unit
from angus_oct.report import content
from angus_oct.report.comparison_maps import ComparisonMaps
from angus_oct.report.comparison_viewer import comparison_viewer
from angus_oct.report.content import Tile
from angus_oct.report.page import render_page
from angus_oct.report.style import date_and_time, eye_name, visit_label, written, written_change
from angus_oct.report.tables import Row, Table, Texts


@dataclass(frozen=True, kw_only=True)
class Series:
    """One figure over the visits. A change up to `noise` is found in an unchanged eye too."""

    title: str
    unit: Unit
    colour: str | None
    values: list[float | None]
    noise: float | None = None

    @property
    def texts(self) -> list[str]:
        return [written(value, self.unit) for value in self.values]


def write_comparison(folder: str | Path, comparison: Comparison) -> dict[str, Any]:
    """Write the three files, and return the figures."""
    folder, figures = Path(folder), comparison.measure()
    identity = ("name", "acquired", "patient", "visit", "corrected")
    rows = ({key: visit[key] for key in identity} | figure_columns(visit) for visit in figures["visits"])
    write_whole(folder / "comparison.html", _page(comparison, figures))
    write_csv(folder / "comparison.csv", rows)
    write_whole(folder / "comparison.json", json.dumps(figures, indent=2))
    return figures


def _page(comparison: Comparison, figures: Mapping[str, Any]) -> str:
    visits, latest = figures["visits"], comparison.visits[-1].measurements
    styles = class_styles(comparison.classes)
    found = [style for style in styles if any(visit["classes"][style.name]["volume_nl"] for visit in visits)]
    series, maps = list(_series(visits, found, noise=figures["noise"])), ComparisonMaps(comparison, visits)
    change, quadrants = Texts(visits[-1], since=visits[0]), bool(maps.canvas.nasal)
    return render_page(
        "comparison.html",
        title=f"Change over {len(visits)} visits",
        name=latest["patient"] or latest["name"],
        eye=eye_name(figures["laterality"]),
        date=" to ".join(dict.fromkeys(date_and_time(visit["acquired"]) for visit in (visits[0], visits[-1]))),
        count=len(visits),
        facts=_facts(figures),
        review=[
            f"Visit {number}: {' '.join(sentences)}"
            for number, visit in enumerate(comparison.visits, 1)
            if (sentences := content.review(visit.measurements))
        ],
        warnings=figures["warnings"],
        tiles=[_tile(one) for one in series],
        absent=[style.title for style in styles if style not in found],
        trends={
            "visits": [visit_label(visit) for visit in visits],
            "series": [vars(one) | {"unit": one.unit.symbol, "texts": one.texts} for one in series],
        },
        table=_table(visits, series),
        viewer=comparison_viewer(comparison, styles=styles, canvas=maps.canvas),
        maps=maps.rows(found),
        sectors=change.sector_table(found, quadrants=quadrants),
        layer_table=change.layer_table(quadrants=quadrants),
        notes=content.notes(latest),
    )


def _facts(figures: Mapping[str, Any]) -> dict[str, str]:
    first, last = figures["visits"][0], figures["visits"][-1]
    width, height = figures["common_field_mm"]
    return {
        "Patient": last["patient"] or "",
        "From": date_and_time(first["acquired"]),
        "To": date_and_time(last["acquired"]),
        "Area that all visits cover": f"{width:.1f} × {height:.1f} mm",
        "Aligned and centred on": "the fovea" if figures["aligned_on"] == "fovea" else "the scans, not the fovea",
        "Model": (figures["model"] or "unknown")[:12],
    }


def _series(
    visits: Sequence[Mapping[str, Any]], styles: Sequence[ClassStyle], *, noise: Mapping[str, Any]
) -> Iterator[Series]:
    for style in styles:
        figures = [visit["classes"][style.name] for visit in visits]
        volumes, limit = [one["volume_nl"] for one in figures], noise["classes"][style.name]["volume_nl"]
        yield Series(title=style.title, unit=NL, colour=style.colour, values=volumes, noise=limit)
        central = [(one["central_nl"] or {}).get("1mm") for one in figures]
        if style.fluid and any(value is not None for value in central):
            yield Series(title=f"{style.title} in the central 1 mm", unit=NL, colour=style.colour, values=central)
    thickness = [(visit["retina_thickness_um"] or {}).get("C0") for visit in visits]
    if any(thickness):
        limit = noise["retina_thickness_um"]["C0"]
        yield Series(title=content.CENTRAL_THICKNESS, unit=UM, colour=None, values=thickness, noise=limit)


def _tile(series: Series) -> Tile:
    first, last, unit = series.values[0], series.values[-1], series.unit.symbol
    before, after, change = series.texts[0], series.texts[-1], written_change(first, last, series.unit)
    detail = f"{after} {unit} at both visits" if before == after else f"from {before} to {after} {unit}"
    within = False
    if series.noise is not None and first is not None and last is not None and change != "0":
        within = abs(last - first) <= series.noise
        detail += f"; {'within' if within else 'beyond'} {content.NOISE} (±{written(series.noise, series.unit)})"
    subject = series.title[0].lower() + series.title[1:] if series.title[1:].islower() else series.title
    value, unit = ("No change", "") if change == "0" else (change, unit)
    title = f"Change in {subject}"
    return Tile(title=title, value=value, unit=unit, detail=detail, colour=series.colour, within_noise=within)


def _table(visits: Sequence[Mapping[str, Any]], series: Sequence[Series]) -> Table:
    rows = [
        Row(
            title=" · ".join(filter(None, [str(index + 1), visit["visit"] or visit["name"], content.standing(visit)])),
            cells=[date_and_time(visit["acquired"]), *(one.texts[index] for one in series)],
        )
        for index, visit in enumerate(visits)
    ]
    return Table(header=["Visit", "Acquired", *(f"{one.title}, {one.unit.symbol}" for one in series)], rows=rows)
