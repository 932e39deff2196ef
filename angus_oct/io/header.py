"""What a format's reader returns: all that can be known before the pixels are decoded."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.fundus import Fundus
from angus_oct.io.scan import ScanInfo
from angus_oct.io.view import Shape, View

MAX_PIXELS = 2**31
MAX_BSCAN_PIXELS = 2**26


@dataclass(frozen=True, kw_only=True)
class Header:
    """A scan as its file describes it. The size is checked here, the spacing later.

    Attributes:
        shape: lateral, axial, B-scans.
        decode: gives display intensities as (B-scan, axial, lateral), the order in which files store them.
        steps: where each B-scan lies, in units of the spacing between B-scans. `None` means 0, 1, 2, ...
        view: how the scan lies in that array, where the file itself leaves no doubt. Only `steps` and the directions
            already speak of the turned scan.
        distance_in_columns: the distance between B-scans in lateral pixels, where the file places them without a scale.
        fundus: gives the fundus picture and the B-scans' places on it.
        classes: the label of each class by name, if the file is a label map that names them.
    """

    shape: Shape
    info: ScanInfo
    decode: Callable[[], np.ndarray]
    steps: tuple[float, ...] | None = None
    view: View | None = None
    distance_in_columns: float | None = None
    fundus: Callable[[], Fundus | None] = lambda: None
    classes: Mapping[str, int] | None = None

    def __post_init__(self) -> None:
        check_size(self.shape)

    def through(self, view: View) -> Self:
        """The header of the scan that the view takes from this array."""
        if view.is_plain and self.view is None:
            return self
        lateral, axial, between = (self.info.spacing_mm[axis] for axis in view.axes)
        info = replace(self.info, spacing_mm=(lateral, axial, between), view=None if view.is_plain else view)
        steps = self.steps
        claimed = self.view or View(stored_shape=self.shape)
        if view.axes != claimed.axes or (claimed.upside_down and not view.upside_down):  # the file spoke of other axes
            info = replace(info, lateral_direction=None, bscan_direction=None)
            steps = steps if view.axes[2] == 2 else None
        return replace(
            self, shape=view.shape, info=info, decode=lambda: view.take(self.decode()), steps=steps, view=None
        )


def check_size(shape: Shape) -> None:
    if min(shape) < 1:
        raise InputError(f"it holds no pixels: its size is {format_shape(shape)}")
    if math.prod(shape) > MAX_PIXELS or math.prod(shape[:2]) > MAX_BSCAN_PIXELS:
        raise InputError(
            f"its size, {format_shape(shape)}, is past the limit of {MAX_PIXELS:,} pixels in a scan "
            f"and {MAX_BSCAN_PIXELS:,} in a B-scan"
        )


def three_axes(sizes: tuple[int, ...]) -> Shape:
    """The shape of an array that has two axes, three, or more whose length is 1."""
    if len(sizes) < 2 or math.prod(sizes[3:]) != 1:
        raise InputError(f"its size is {format_shape(sizes)}, but a scan has the axes lateral, axial and B-scan")
    return sizes[0], sizes[1], math.prod(sizes[2:])


def format_shape(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
