"""report.html and overlay.png."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from angus_oct.io.files import write_whole
from angus_oct.io.fundus import Fundus
from angus_oct.quantify.record import labels_of
from angus_oct.report import content
from angus_oct.report.bscans import encode_bscans
from angus_oct.report.cohort import COHORT_PAGE, quoted
from angus_oct.report.locator import Locator
from angus_oct.report.overlay import add_legend, draw_bscan
from angus_oct.report.page import QUICK_PNG, encode, render_page
from angus_oct.report.style import date_and_time, eye_name
from angus_oct.report.tables import Texts, class_table
from angus_oct.report.view import ResultView
from angus_oct.report.viewer import Stack, Viewer


def write_report(
    folder: str | Path,
    *,
    image: torch.Tensor,
    labels: torch.Tensor,
    measurements: Mapping[str, Any],
    retina: torch.Tensor | None = None,
    layers: torch.Tensor | None = None,
    fundus: Fundus | None = None,
    in_cohort: bool = False,
) -> None:
    """Write report.html and overlay.png for the volumes that `measure` was given.

    Args:
        fundus: what `read_fundus` gives for the scan: the export's own picture, and where the B-scans lie on it.
        in_cohort: link to the cohort's page, which lies beside `folder`.
    """
    view = ResultView(image=image, labels=labels, retina=retina, layers=layers, measurements=measurements)
    measurements, still = view.measurements, draw_bscan(view, view.key_bscan)
    texts, quadrants = Texts(measurements), bool(view.en_face and view.en_face.canvas.nasal)
    page = render_page(
        "report.html",
        name=measurements["name"],
        eye=eye_name(measurements["laterality"]),
        date=date_and_time(measurements["acquired"]),
        cohort=(f"../{COHORT_PAGE}", quoted(measurements["name"])) if in_cohort else None,
        standing=content.standing(measurements),
        review=content.review(measurements),
        warnings=measurements["warnings"],
        facts=content.facts(measurements),
        tiles=content.tiles(measurements),
        placement=content.placement(measurements),
        viewer=_viewer(view, fundus),
        still=still,
        volumes=class_table(measurements),
        maps=view.maps(),
        sectors=texts.sector_table(view.styles, quadrants=quadrants),
        layer_maps=view.layer_maps(),
        layer_table=texts.layer_table(quadrants=quadrants),
        notes=content.notes(measurements),
    )
    write_whole(Path(folder) / "report.html", page)
    write_whole(Path(folder) / "overlay.png", encode(add_legend(still, view), "png", **QUICK_PNG))


def _viewer(view: ResultView, fundus: Fundus | None) -> Viewer:
    stack = Stack(
        title=view.measurements["name"],
        steps=range(len(view.image)),
        pictures=encode_bscans(view.image),
        lesions=view.lesions,
        labels=labels_of(view.measurements),
        retina=view.retina,
    )
    return Viewer(
        stacks=[stack],
        styles=view.styles,
        first=view.key_bscan,
        aspect=view.aspect,
        size_mm=view.size_mm,
        sides=view.sides,
        locator=Locator.of(view, fundus),
        loads={name: heights.sum(axis=1) for name, heights in view.heights.items()},
    )
