"""One scan's results, ready to be drawn."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch

from angus_oct.quantify.frames import frames_of
from angus_oct.quantify.record import field_of, labels_of, scan_info, with_defaults
from angus_oct.quantify.retina import reduce_retina
from angus_oct.quantify.runs import Runs
from angus_oct.report.canvas import Map
from angus_oct.report.maps import ScanMaps
from angus_oct.report.style import styles_of

_AXIAL_STRETCH = 2
_ASPECT_RANGE = (1.0, 3.0)
_SIDE_NAMES = {"S": "Superior", "I": "Inferior"}
_OPPOSITE = {"L": "R", "R": "L", "S": "I", "I": "S"}


class ResultView:
    """The pixels, maps and choices that the HTML page, overlay.png and the PDF share."""

    def __init__(
        self,
        *,
        image: torch.Tensor,
        labels: torch.Tensor,
        measurements: Mapping[str, Any],
        retina: torch.Tensor | None = None,
        layers: torch.Tensor | None = None,
    ) -> None:
        self.measurements = with_defaults(measurements)
        self.styles = styles_of(measurements)
        self.image, self.labels = frames_of(image), frames_of(labels)
        self.retina, self.lesions = reduce_retina(retina, layers), Runs.of(self.labels)
        self.heights = self.lesions.heights(labels_of(measurements))
        self.en_face = ScanMaps.of(measurements)

    def maps(self) -> list[Map]:
        if not self.en_face:
            return []
        return [*([self.en_face.thickness(self.retina)] if self.retina else []), *self.en_face.lesions(self.heights)]

    def layer_maps(self) -> list[Map]:
        if not (self.en_face and self.retina):
            return []
        return self.en_face.layers(self.retina.layer_thickness(self.lesions, labels_of(self.measurements)))

    @property
    def central_bscan(self) -> int:
        """The B-scan through the grid's centre, or else the middle one."""
        field, grid = field_of(self.measurements), self.measurements["grid"]
        return (
            int(np.abs(field.positions_mm - grid["centre_mm"][1]).argmin()) if field and grid else len(self.image) // 2
        )

    @cached_property
    def key_bscan(self) -> int:
        """The B-scan to show first: the one with the most lesion, or else the central one."""
        names = [style.name for style in self.styles if not style.incidental] or list(self.heights)
        load = sum((self.heights[name].sum(axis=1) for name in names), np.zeros(len(self.image)))
        return int(load.argmax()) if load.any() else self.central_bscan

    @property
    def size_mm(self) -> tuple[float, float] | None:
        """A B-scan's width and depth."""
        (columns, rows, _), (lateral_mm, axial_mm, _) = self.measurements["shape"], self.measurements["spacing_mm"]
        return (columns * lateral_mm, rows * axial_mm) if lateral_mm and axial_mm else None

    @property
    def aspect(self) -> float:
        _, rows, columns = self.image.shape
        return stretched_aspect(*self.size_mm or (_AXIAL_STRETCH * columns, rows))

    @property
    def sides(self) -> tuple[str, str] | None:
        return side_names(self.measurements)


def stretched_aspect(width: float, depth: float) -> float:
    """A B-scan's width over its height on the page. Depth is stretched, as the devices do, to show the layers."""
    return float(np.clip(width / (depth * _AXIAL_STRETCH), *_ASPECT_RANGE))


def side_names(measurements: Mapping[str, Any]) -> tuple[str, str] | None:
    """The anatomical names of the B-scans' left and right ends."""
    info = scan_info(measurements)
    if not info.lateral_direction or info.pattern in ("radial", "circle"):
        return None
    names = dict(_SIDE_NAMES)
    if info.laterality:
        names |= {info.laterality: "Temporal", _OPPOSITE[info.laterality]: "Nasal"}
    right = info.lateral_direction
    return (names[_OPPOSITE[right]], names[right]) if right in names else None
