"""The declared figures as tables of text. The HTML pages and the PDF both lay these out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from angus_oct.quantify.classes import LAYER_STYLES, ClassStyle
from angus_oct.quantify.etdrs import DISCS
from angus_oct.quantify.figures import MM2, PIXELS, RETINA, Figure, Kind, list_figures
from angus_oct.quantify.record import field_of
from angus_oct.report.style import UNKNOWN, styles_of, written, written_change

SECTOR_NAMES = {
    "C0": "Centre",
    **{
        f"{side[0].upper()}{ring}": f"{ring_name} {side}"
        for ring, ring_name in ((1, "Inner"), (2, "Outer"))
        for side in ("nasal", "superior", "temporal", "inferior")
    },
}
RING_NAMES = {"C0": "Centre", "inner": "Inner ring", "outer": "Outer ring"}


@dataclass(frozen=True, kw_only=True)
class Row:
    title: str
    cells: list[str]
    colour: str | None = None


@dataclass(frozen=True, kw_only=True)
class Table:
    header: list[str]
    rows: list[Row]


class Texts:
    """A scan's figures as they are written or, given those of an earlier visit, their changes."""

    def __init__(self, figures: Mapping[str, Any], *, since: Mapping[str, Any] | None = None) -> None:
        self._figures, self._since = figures, since

    def of(self, figure: Figure) -> str:
        value, unit = figure.of(self._figures), figure.quantity.unit
        return written(value, unit) if self._since is None else written_change(figure.of(self._since), value, unit)

    def about(self, kind: Kind, name: str) -> list[Figure]:
        return [one for one in list_figures(self._figures) if one.kind == kind and one.name == name]

    def by_region(self, kind: Kind, name: str) -> dict[str, str]:
        """A class's volumes, or the retina's or a layer's thickness."""
        quantity = "volume" if kind == "class" else "thickness"
        return {
            one.region: self.of(one) for one in self.about(kind, name) if one.region and one.quantity.name == quantity
        }

    def sector_table(self, styles: Sequence[ClassStyle], *, quadrants: bool) -> Table | None:
        """The retina and these classes by sector, or by ring if the directions are unknown."""
        subjects: list = [(self.about("class", style.name), style) for style in styles]
        return self._regional([(self.about("retina", RETINA), None), *subjects], quadrants=quadrants)

    def layer_table(self, *, quadrants: bool) -> Table | None:
        return self._regional([(self.about("layer", style.name), style) for style in LAYER_STYLES], quadrants=quadrants)

    def _regional(self, subjects: Sequence[tuple[list[Figure], ClassStyle | None]], *, quadrants: bool) -> Table | None:
        regions = SECTOR_NAMES if quadrants else RING_NAMES
        lines: dict[tuple[str, str | None], dict[str, str]] = defaultdict(dict)
        for figures, style in subjects:
            for figure in figures:
                if figure.region in regions:
                    title = style.title if style else f"Retinal {figure.quantity.title.lower()}"
                    line = f"{title}, {figure.quantity.unit.symbol}", style.colour if style else None
                    lines[line][figure.region] = self.of(figure)
        rows = [
            Row(title=title, colour=colour, cells=[cells.get(region, UNKNOWN) for region in regions])
            for (title, colour), cells in lines.items()
            if set(cells.values()) != {UNKNOWN}
        ]
        return Table(header=["", *regions.values()], rows=rows) if rows else None


def class_table(measurements: Mapping[str, Any]) -> Table | None:
    """Each class in the central discs and in the whole scan, if that has volumes."""
    if not field_of(measurements):
        return None
    texts, regions = Texts(measurements), [*(DISCS if measurements["grid"] else ()), None]
    rows, shown = [], []
    for style in styles_of(measurements):
        figures = [one for one in texts.about("class", style.name) if one.quantity.unit not in (PIXELS, MM2)]
        shown = [one for region in regions for one in reversed(figures) if one.region == region]
        rows.append(Row(title=style.title, colour=style.colour, cells=list(map(texts.of, shown))))
    return Table(header=["", *map(_heading, shown)], rows=rows)


def _heading(figure: Figure) -> str:
    title = f"Central {figure.region[0]} mm" if figure.region else figure.quantity.title
    return ", ".join(filter(None, ["Whole scan" if title == "Volume" else title, figure.quantity.unit.symbol]))
