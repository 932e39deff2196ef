"""En-face maps with the ETDRS grid, drawn as the examiner sees the eye."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from angus_oct.quantify.etdrs import RADII_MM, nasal_sign
from angus_oct.quantify.field import Field, Point
from angus_oct.report.scales import Scale

SIZE = 300  # the side of a map in drawing units, which run rightwards and downwards
_MARGIN = 15
_PIXELS = 450

Line = tuple[float, float, float, float]
Text = tuple[float, float, str]


@dataclass(frozen=True, kw_only=True)
class Canvas:
    """A square of the fundus around a grid's centre.

    Attributes:
        middle: the fundus coordinates of the square's middle.
        nasal: as `nasal_sign` gives it. Without it, the grid has no quadrants.
    """

    middle: Point
    side_mm: float
    grid: bool
    nasal: int | None

    @classmethod
    def around(cls, placed: Sequence[tuple[Field, Point]], *, laterality: str | None, grid: bool) -> Self:
        """The smallest canvas for these fields, each laid with its given centre on the grid's."""
        corners = [field.bounds(centre=centre) for field, centre in placed]
        if grid:
            corners.append(RADII_MM[-1] * np.array([[-1, -1], [1, 1]]))
        low, high = np.vstack(corners).min(axis=0), np.vstack(corners).max(axis=0)
        side_mm = float((high - low).max()) * SIZE / (SIZE - 2 * _MARGIN)
        return cls(
            middle=tuple((low + high) / 2), side_mm=side_mm, grid=grid, nasal=nasal_sign(placed[0][0], laterality)
        )

    def sample(self, values: np.ndarray, field: Field, *, centre: Point) -> np.ndarray:
        offsets = ((np.arange(_PIXELS) + 0.5) / _PIXELS - 0.5) * self.side_mm
        return field.picture(values, right=self.middle[0] + offsets, up=self.middle[1] - offsets, centre=centre)

    def place(self, right: float, up: float) -> Point:
        """Fundus coordinates in drawing units."""
        x, y = (right - self.middle[0]) / self.side_mm, (self.middle[1] - up) / self.side_mm
        return round(float(0.5 + x) * SIZE, 1), round(float(0.5 + y) * SIZE, 1)

    def bscan_lines(self, field: Field, *, centre: Point) -> list[Line]:
        """Each B-scan's line, from its first A-scan to its last."""
        right, up = field.to_fundus(np.array([0, field.width_mm]), field.positions_mm[:, None], centre=centre)
        return [(*self.place(x[0], y[0]), *self.place(x[1], y[1])) for x, y in zip(right, up, strict=True)]

    @property
    def circles(self) -> list[tuple[float, float, float]]:
        return [(*self.place(0, 0), round(radius / self.side_mm * SIZE, 1)) for radius in RADII_MM if self.grid]

    @property
    def spokes(self) -> list[Line]:
        if not (self.grid and self.nasal):
            return []
        near, far = RADII_MM[0] / 2**0.5, RADII_MM[-1] / 2**0.5
        return [(*self.place(x * near, y * near), *self.place(x * far, y * far)) for x in (-1, 1) for y in (-1, 1)]

    @property
    def compass(self) -> list[Text]:
        if not self.nasal:
            return []
        left, right = ("T", "N")[:: self.nasal]
        near, middle, far = _MARGIN / 2, SIZE / 2, SIZE - _MARGIN / 2
        return [(middle, near, "S"), (middle, far, "I"), (near, middle, left), (far, middle, right)]

    def annotate(self, figures: Mapping[str, float | None], write: Callable[[float | None], str]) -> list[Text]:
        """Each region's figure, in its place on the grid."""
        if not (self.grid and figures):
            return []
        inner, outer = np.convolve(RADII_MM, [0.5, 0.5], "valid")
        places = {"C0": (0, 0), "inner": (0, inner), "outer": (0, outer)}
        if self.nasal:
            sides = {"N": (self.nasal, 0), "S": (0, 1), "T": (-self.nasal, 0), "I": (0, -1)}
            places = {"C0": (0, 0)} | {
                f"{side}{ring}": (x * radius, y * radius)
                for ring, radius in ((1, inner), (2, outer))
                for side, (x, y) in sides.items()
            }
        return [(*self.place(*point), write(figures[region])) for region, point in places.items()]


@dataclass(frozen=True, kw_only=True)
class Map:
    title: str
    caption: str
    canvas: Canvas
    picture: Image.Image
    scale: Scale
    figures: list[Text]
