"""The B-scans of several visits, matched by their distance from the common centre and laid over each other."""

from collections.abc import Sequence

import numpy as np

from angus_oct.quantify.classes import ClassStyle
from angus_oct.quantify.comparison import Comparison
from angus_oct.quantify.field import Point
from angus_oct.quantify.record import labels_of
from angus_oct.quantify.visit import Visit
from angus_oct.report.bscans import stored_bscans
from angus_oct.report.canvas import Canvas
from angus_oct.report.locator import Locator
from angus_oct.report.style import date_and_time
from angus_oct.report.view import side_names, stretched_aspect
from angus_oct.report.viewer import Stack, Viewer

_CHARACTERS = 25_000_000  # for all B-scans: those of any two reports fit


def comparison_viewer(comparison: Comparison, *, styles: Sequence[ClassStyle], canvas: Canvas) -> Viewer:
    """It steps through the last visit's B-scans, or through an even selection if all visits' would be too large."""
    latest, centre = comparison.placed[-1]
    offsets = latest.field.positions_mm - centre[1]
    matches = np.array([_matches(visit, own, latest=latest, offsets=offsets) for visit, own in comparison.placed])
    pictures = [stored_bscans(one.folder / "report.html", count=one.lesions.shape[0]) for one in comparison.visits]

    central = int(np.abs(offsets).argmin())
    size = sum(len(own[index]) for own, row in zip(pictures, matches, strict=True) if own for index in set(row) - {-1})
    stride = size // _CHARACTERS + 1
    steps = np.arange(central % stride, len(offsets), stride)

    boxes = np.array([_box(visit, own, latest=latest) for visit, own in comparison.placed])
    corner = boxes.min(axis=(0, 1))
    window = boxes.max(axis=(0, 1)) - corner
    places = np.hstack([(boxes[:, 0] - corner) / window, (boxes[:, 1] - boxes[:, 0]) / window]).round(5)
    stacks = [
        Stack(
            title=f"Visit {index + 1} · {date_and_time(visit.measurements['acquired'])}",
            steps=matches[index, steps].tolist(),
            pictures=pictures[index],
            lesions=visit.lesions,
            labels=labels_of(visit.measurements),
            retina=visit.retina,
            place=tuple(places[index].tolist()),
        )
        for index, visit in enumerate(comparison.visits)
    ]
    return Viewer(
        stacks=stacks,
        styles=styles,
        first=central // stride,
        aspect=stretched_aspect(*window),
        size_mm=tuple(window.tolist()),
        sides=side_names(latest.measurements),
        locator=Locator(canvas=canvas, lines=canvas.bscan_lines(latest.field, centre=centre)[steps]),
        loads={style.name: latest.heights[style.name][steps].sum(axis=1) for style in styles},
    )


def _matches(visit: Visit, centre: Point, *, latest: Visit, offsets: np.ndarray) -> np.ndarray:
    """The visit's B-scan at each of the last visit's offsets, or -1. B-scans that cross those match none."""
    sign = visit.field.axes[1] @ latest.field.axes[1]
    return visit.field.nearest_bscans(centre[1] + sign * offsets) if sign else np.full(len(offsets), -1)


def _box(visit: Visit, centre: Point, *, latest: Visit) -> np.ndarray:
    """Where a B-scan's first and last pixel lie, in mm from the centre and from the usual level of Bruch's membrane."""
    rows, retina = visit.lesions.shape[1], visit.retina
    level = np.median(retina.bottom[retina.found]) if retina and retina.found.any() else rows / 2
    sign = visit.field.axes[0] @ latest.field.axes[0] or 1
    across = sign * (np.array([0, visit.field.width_mm]) - centre[0])
    return np.stack([across, (np.array([0, rows]) - level) * visit.axial_mm], axis=1)
