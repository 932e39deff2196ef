"""The en-face maps of one scan."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from PIL import Image

from angus_oct.quantify.classes import LAYER_STYLES
from angus_oct.quantify.extent import UM_PER_MM
from angus_oct.quantify.field import Field, is_stack
from angus_oct.quantify.figures import RETINA
from angus_oct.quantify.frames import band_mean
from angus_oct.quantify.record import field_of, scan_info
from angus_oct.quantify.retina import Retina
from angus_oct.report.canvas import SMOOTH_PIXELS, Canvas, Map
from angus_oct.report.content import THICKNESS
from angus_oct.report.scales import THICKNESS_SCALE, Scale, grey_scale, height_scale, layer_scale
from angus_oct.report.style import styles_of
from angus_oct.report.tables import Texts

_OUTER_SHARE = 0.25
_PROJECTED_ROWS = 12


class ScanMaps:
    """Draws maps over a stack of B-scans. One of unknown spacing is drawn as a square, with heights in pixels."""

    def __init__(self, measurements: Mapping[str, Any]) -> None:
        info, (columns, _, bscans) = scan_info(measurements), measurements["shape"]
        field = field_of(measurements)
        self._measurements, self._texts = measurements, Texts(measurements)
        self._pixel: float = measurements["spacing_mm"][1] * UM_PER_MM if field else 1
        self._unit = "µm" if field else "pixels"
        square = replace(info, spacing_mm=(1 / columns, 1, 1 / bscans), positions_mm=None)
        field = field or Field.of(square, columns=columns, bscans=bscans)
        if field is None:
            raise ValueError("Only a stack of B-scans has en-face maps.")
        grid = measurements["grid"]
        self._field, self._centre = field, tuple(grid["centre_mm"]) if grid else field.centre_mm
        self.canvas = Canvas.around([(field, self._centre)], laterality=info.laterality, grid=bool(grid))
        self._regions = "sector" if self.canvas.nasal else "ring"

    @classmethod
    def of(cls, measurements: Mapping[str, Any]) -> Self | None:
        return cls(measurements) if is_stack(scan_info(measurements), bscans=measurements["shape"][2]) else None

    @property
    def bscan_lines(self) -> np.ndarray:
        return self.canvas.bscan_lines(self._field, centre=self._centre)

    def projection(self, image: np.ndarray, retina: Retina | None) -> Image.Image:
        """A picture of the fundus, from the outer retina if its place is known: vessels cast their shadows there."""
        if retina:
            rows = round(_OUTER_SHARE * retina.height.mean())
            means = band_mean(image, retina.bottom, first=-rows, last=0, step=max(rows // _PROJECTED_ROWS, 1))
        else:
            means = np.stack([frame[::2].mean(axis=0, dtype=np.float32) for frame in image])
        means -= np.median(means, axis=1, keepdims=True)  # the gain changes from one B-scan to the next
        return grey_scale(means).paint(self._sample(means))

    def thickness(self, retina: Retina) -> Map:
        caption = f"{self._regions.title()} means in µm" if self.canvas.grid else "From the ILM to Bruch’s membrane"
        drawn = self._thickness_map(THICKNESS, caption, retina.thickness, THICKNESS_SCALE)
        return replace(drawn, bullseye=self.canvas.bullseye(self._texts.by_region("retina", RETINA)))

    def layers(self, tissue: Mapping[str, np.ndarray]) -> list[Map]:
        return [
            self._thickness_map(layer.title, layer.name, tissue[layer.name], layer_scale(layer.name))
            for layer in LAYER_STYLES
            if layer.name in tissue
        ]

    def lesions(self, heights: Mapping[str, np.ndarray]) -> list[Map]:
        """A map of each class that was found."""
        maps = []
        for style in styles_of(self._measurements):
            if heights[style.name].any():
                height = heights[style.name] * self._pixel
                scale = height_scale(style.colour, highest=height.max(), unit=self._unit)
                maps.append(
                    Map(
                        title=style.title,
                        caption=f"Height; {self._regions} volumes in nL" if self.canvas.grid else "Height",
                        canvas=self.canvas,
                        picture=scale.paint(self._sample(height)),
                        scale=scale,
                        bullseye=self.canvas.bullseye(self._texts.by_region("class", style.name)),
                    )
                )
        return maps

    def _thickness_map(self, title: str, caption: str, rows: np.ndarray, scale: Scale) -> Map:
        if self._unit != scale.unit:
            scale = replace(scale, low=0, high=2 * np.ceil(np.nan_to_num(rows).mean() + 1), unit=self._unit)
        sampled = self.canvas.sample(rows * self._pixel, self._field, centre=self._centre, pixels=SMOOTH_PIXELS)
        return Map(title=title, caption=caption, canvas=self.canvas, picture=scale.paint(sampled), scale=scale)

    def _sample(self, values: np.ndarray) -> np.ndarray:
        return self.canvas.sample(values, self._field, centre=self._centre)
