"""report.html and overlay.png."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from angus_oct.io.files import write_whole
from angus_oct.report import content
from angus_oct.report.bscans import grey_picture, overlays, surface_lines
from angus_oct.report.overlay import draw_overlay
from angus_oct.report.page import data_uri, encode, render_page
from angus_oct.report.style import RETINA_COLOUR, eye_name
from angus_oct.report.view import SCALE_BAR_MM, ResultView

_JPEG_QUALITY = 75


def write_report(
    folder: str | Path,
    *,
    image: torch.Tensor,
    labels: torch.Tensor,
    measurements: Mapping[str, Any],
    retina: torch.Tensor | None = None,
    layers: torch.Tensor | None = None,
    fundus: Any = None,
    in_cohort: bool = False,
) -> None:
    """Write report.html and overlay.png for the scan, labels and retina that `measure` was given."""
    view = ResultView(image=image, labels=labels, retina=retina, layers=layers, measurements=measurements)
    page = render_page(
        "report.html",
        name=measurements["name"],
        eye=eye_name(measurements["laterality"]),
        warnings=measurements["warnings"],
        facts=content.facts(measurements),
        tiles=content.tiles(measurements),
        volumes=content.volume_table(measurements),
        sectors=content.sector_table(measurements),
        placement=content.placement(measurements),
        notes=content.notes(measurements),
        view=view,
        frames=_frames(view),
        loads=_loads(view),
        retina_colour=RETINA_COLOUR,
        scale_bar_mm=SCALE_BAR_MM,
    )
    write_whole(Path(folder) / "report.html", page)
    write_whole(Path(folder) / "overlay.png", encode(draw_overlay(view), "png", compress_level=1))


def _frames(view: ResultView) -> Iterator[dict[str, Any]]:
    for index, (pixels, labels) in enumerate(zip(view.image, view.labels, strict=True)):
        lines = surface_lines(view.retina, index) if view.retina else ()
        yield {
            "picture": data_uri(grey_picture(pixels), "jpeg", quality=_JPEG_QUALITY),
            "overlays": overlays(labels, view.styles),
            "surfaces": "".join("M" + " ".join(map(str, line.ravel().tolist())) for line in lines),
        }


def _loads(view: ResultView) -> dict[str, str]:
    """For each class, an SVG path of its share of a stacked bar chart over the B-scans, 100 units high."""
    areas = np.array([heights.sum(axis=1) for heights in view.heights.values()]).reshape(-1, len(view.image))
    bars = 100 * areas / max(areas.sum(axis=0).max(), 1)
    return {
        name: "".join(
            f"M{index + 0.1} {100 - top[index]:.1f}h.8v{bar[index]:.1f}h-.8z" for index in np.flatnonzero(bar)
        )
        for name, bar, top in zip(view.heights, bars, bars.cumsum(axis=0), strict=True)
    }
