"""What a format's reader returns: all that can be known before the pixels are decoded."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.scan import ScanInfo

MAX_PIXELS = 2**31
MAX_BSCAN_PIXELS = 2**26

Shape = tuple[int, int, int]


@dataclass(frozen=True, kw_only=True)
class Header:
    """A scan as its file describes it. The size is checked here, the spacing later.

    Attributes:
        shape: lateral, axial, B-scans.
        decode: gives display intensities as (B-scan, axial, lateral), the order in which files store them.
        steps: where each B-scan lies, in units of the spacing between B-scans. `None` means 0, 1, 2, ...
    """

    shape: Shape
    info: ScanInfo
    decode: Callable[[], np.ndarray]
    steps: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        check_size(self.shape)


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
