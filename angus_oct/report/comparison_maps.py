"""The en-face maps of several visits, on one canvas and one scale."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from angus_oct.quantify.classes import class_styles
from angus_oct.quantify.comparison import Comparison, difference
from angus_oct.quantify.extent import UM_PER_MM
from angus_oct.report.content import THICKNESS, thickness_by_region, volume_by_region
from angus_oct.report.fundus import Canvas, Map
from angus_oct.report.scales import CHANGE_SCALE, THICKNESS_SCALE, Scale, height_scale
from angus_oct.report.style import date_and_time, nanolitres, number, signed


def comparison_maps(comparison: Comparison, visits: Sequence[Mapping[str, Any]]) -> dict[str, list[Map]]:
    """Rows of maps by title, blank outside the common area. `visits` are the figures that go on them."""
    latest = comparison.visits[-1].measurements
    fields = [(visit.field, centre) for visit, centre in comparison.placed]
    canvas = Canvas.around(fields, laterality=latest["laterality"], grid=comparison.macular)

    def sample(maps: Sequence[np.ndarray]) -> np.ndarray:
        return np.array(
            [
                canvas.sample(pixels * visit.axial_mm * UM_PER_MM, visit.field, centre=centre)
                for pixels, (visit, centre) in zip(maps, comparison.placed, strict=True)
            ]
        )

    outside = np.isnan(sample([np.zeros(visit.measurements["shape"][::-2]) for visit in comparison.visits])).any(axis=0)

    def draw(title: str, caption: str, values: np.ndarray, scale: Scale, figures: list) -> Map:
        picture = scale.paint(np.where(outside, np.nan, values))
        return Map(title=title, caption=caption, canvas=canvas, picture=picture, scale=scale, figures=figures)

    def draw_visits(values: np.ndarray, scale: Scale, figures: Sequence[list]) -> list[Map]:
        captions = [date_and_time(visit["acquired"]) or visit["name"] for visit in visits]
        return [draw(f"Visit {i + 1}", captions[i], values[i], scale, figures[i]) for i in range(len(visits))]

    rows = {}
    thickness_maps = [visit.retina.thickness for visit in comparison.visits if visit.retina]
    if len(thickness_maps) == len(visits):
        thickness, means = sample(thickness_maps), [thickness_by_region(visit) for visit in visits]
        changes = canvas.annotate(difference(means[0], means[-1]), partial(signed, write=number))
        rows[f"{THICKNESS}, µm"] = [
            *draw_visits(thickness, THICKNESS_SCALE, [canvas.annotate(mean, number) for mean in means]),
            draw("Change", f"From visit 1 to {len(visits)}", thickness[-1] - thickness[0], CHANGE_SCALE, changes),
        ]
    for style in class_styles(comparison.classes):
        volumes = [visit["classes"][style.name] for visit in visits]
        if any(volume["volume_nl"] for volume in volumes):
            heights = sample([visit.heights[style.name] for visit in comparison.visits])
            scale = height_scale(style.colour, highest=np.nanmax(heights), unit="µm")
            figures = [canvas.annotate(volume_by_region(volume), nanolitres) for volume in volumes]
            rows[f"{style.title}: height, and volumes in nL"] = draw_visits(heights, scale, figures)
    return rows
