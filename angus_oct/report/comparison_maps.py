"""The en-face maps of several visits, on one canvas and one scale."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from angus_oct.quantify.classes import ClassStyle
from angus_oct.quantify.comparison import Comparison
from angus_oct.quantify.extent import UM_PER_MM
from angus_oct.quantify.figures import RETINA, Kind
from angus_oct.report.canvas import Canvas, Map
from angus_oct.report.content import THICKNESS
from angus_oct.report.scales import THICKNESS_CHANGE_UM, THICKNESS_SCALE, Scale, change_scale, height_scale
from angus_oct.report.style import date_and_time
from angus_oct.report.tables import Texts


class ComparisonMaps:
    """Maps that are blank wherever one visit was not scanned. `visits` are the figures that go with them."""

    def __init__(self, comparison: Comparison, visits: Sequence[Mapping[str, Any]]) -> None:
        self._comparison, self._visits = comparison, visits
        fields = [(visit.field, centre) for visit, centre in comparison.placed]
        laterality = comparison.visits[-1].measurements["laterality"]
        self.canvas = Canvas.around(fields, laterality=laterality, grid=comparison.macular)
        self._outside = self._sample([np.zeros(visit.lesions.shape[::2]) for visit in comparison.visits]).sum(axis=0)

    def rows(self, styles: Sequence[ClassStyle]) -> dict[str, list[Map]]:
        """By title, each visit's map and then the change from the first to the last."""
        rows, visits = {}, self._comparison.visits
        if len(thickness := [visit.retina.thickness for visit in visits if visit.retina]) == len(visits):
            maps = self._sample(thickness) + self._outside
            rows[THICKNESS] = self._row(maps, THICKNESS_SCALE, change_scale(THICKNESS_CHANGE_UM), "retina", RETINA)
        for style in styles:
            maps = self._sample([visit.heights[style.name] for visit in visits]) + self._outside
            heights = np.nan_to_num(maps)
            scale = height_scale(style.colour, highest=heights.max(), unit="µm")
            changes = change_scale(np.abs(heights[-1] - heights[0]).max())
            rows[style.title] = self._row(maps, scale, changes, "class", style.name)
        return rows

    def _row(self, maps: np.ndarray, scale: Scale, changes: Scale, kind: Kind, name: str) -> list[Map]:
        def draw(title: str, caption: str, values: np.ndarray, scale: Scale, texts: Texts) -> Map:
            bullseye, picture = self.canvas.bullseye(texts.by_region(kind, name)), scale.paint(values)
            caption += f"; {'volumes in nL' if kind == 'class' else 'means in µm'}" if bullseye else ""
            return Map(
                title=title, caption=caption, canvas=self.canvas, picture=picture, scale=scale, bullseye=bullseye
            )

        visits = self._visits
        row = [
            draw(f"Visit {number}", date_and_time(visit["acquired"]), values, scale, Texts(visit))
            for number, (visit, values) in enumerate(zip(visits, maps, strict=True), 1)
        ]
        change = Texts(visits[-1], since=visits[0])
        return [*row, draw("Change", f"From visit 1 to {len(visits)}", maps[-1] - maps[0], changes, change)]

    def _sample(self, maps: Sequence[np.ndarray]) -> np.ndarray:
        return np.array(
            [
                self.canvas.sample(pixels * visit.axial_mm * UM_PER_MM, visit.field, centre=centre)
                for pixels, (visit, centre) in zip(maps, self._comparison.placed, strict=True)
            ]
        )
