"""En-face maps with the ETDRS grid, drawn as the examiner sees the eye."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from PIL import Image

from angus_oct.quantify.etdrs import RADII_MM, nasal_sign
from angus_oct.quantify.field import Field, Point
from angus_oct.report.scales import Scale

SIZE = 300  # the side of a map in drawing units, which run rightwards and downwards
_MARGIN = 15
_FINE_PIXELS = 400  # a focus must not fall between two of them
SMOOTH_PIXELS = 200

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

    def sample(self, values: np.ndarray, field: Field, *, centre: Point, pixels: int = _FINE_PIXELS) -> np.ndarray:
        offsets = ((np.arange(pixels) + 0.5) / pixels - 0.5) * self.side_mm
        return field.picture(
            values.astype(np.float32), right=self.middle[0] + offsets, up=self.middle[1] - offsets, centre=centre
        )

    def place(self, right: float, up: float) -> Point:
        """Fundus coordinates in drawing units."""
        x, y = (right - self.middle[0]) / self.side_mm, (self.middle[1] - up) / self.side_mm
        return round(float(0.5 + x) * SIZE, 1), round(float(0.5 + y) * SIZE, 1)

    def bscan_lines(self, field: Field, *, centre: Point) -> np.ndarray:
        """(B-scan, 2, 2): where each B-scan's first and last A-scan lie."""
        right, up = field.to_fundus(np.array([0, field.width_mm]), field.positions_mm[:, None], centre=centre)
        return np.array([list(map(self.place, xs, ys)) for xs, ys in zip(right, up, strict=True)])

    @property
    def circles(self) -> list[tuple[float, float, float]]:
        return [(*self.place(0, 0), round(radius / self.side_mm * SIZE, 1)) for radius in RADII_MM if self.grid]

    @property
    def spokes(self) -> list[Line]:
        if not (self.grid and self.nasal):
            return []
        (x, y, near), _, (*_, far) = self.circles
        return _spokes(near, far, around=(x, y))

    @property
    def compass(self) -> list[Text]:
        if not self.nasal:
            return []
        left, right = ("T", "N")[:: self.nasal]
        near, middle, far = _MARGIN / 2, SIZE / 2, SIZE - _MARGIN / 2
        return [(middle, near, "S"), (middle, far, "I"), (near, middle, left), (far, middle, right)]

    def bullseye(self, figures: Mapping[str, str]) -> "Bullseye | None":
        """Each region's figure in its place on a diagram of the grid."""
        if not self.grid:
            return None
        inner, outer = np.convolve(Bullseye.radii, [0.5, 0.5], "valid").tolist()
        places = {"inner": (0, -inner), "outer": (0, -outer)}
        if self.nasal:
            sides = {"N": (self.nasal, 0), "S": (0, -1), "T": (-self.nasal, 0), "I": (0, 1)}
            drop = Bullseye.line * (max(map(len, figures.values())) > Bullseye.letters)
            places = {f"{side}1": (x * inner, y * inner + drop * abs(x)) for side, (x, y) in sides.items()}
            places |= {f"{side}2": (x * outer, y * outer) for side, (x, y) in sides.items()}
        texts: list[Text] = [(*point, figures[region]) for region, point in {"C0": (0, 0), **places}.items()]
        return Bullseye(figures=texts, spokes=_spokes(*Bullseye.radii[::2]) if self.nasal else [])


@dataclass(frozen=True, kw_only=True)
class Bullseye:
    """A diagram of the grid around (0, 0), which stands beside a map so that no figure covers what it describes."""

    radii: ClassVar = (18, 47, 76)
    letters: ClassVar = 4  # that fit across a ring; longer figures stand a line apart
    line: ClassVar = 11

    figures: list[Text]
    spokes: list[Line]


@dataclass(frozen=True, kw_only=True)
class Map:
    title: str
    caption: str
    canvas: Canvas
    picture: Image.Image
    scale: Scale
    bullseye: Bullseye | None = None


def _spokes(near: float, far: float, *, around: Point = (0, 0)) -> list[Line]:
    ends = np.array([[(x * near, y * near), (x * far, y * far)] for x in (-1, 1) for y in (-1, 1)]) / 2**0.5 + around
    return [tuple(line) for line in ends.reshape(4, 4).round(1).tolist()]
