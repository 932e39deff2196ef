"""B-scans and their overlays as pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor

from angus_oct.quantify.classes import ANOMALY, ClassStyle
from angus_oct.quantify.frames import bounding_box
from angus_oct.quantify.retina import Retina

_LARGEST_SIDE = (1024, 640)
_FILL_ALPHA, _ANOMALY_FILL_ALPHA = 95, 45
_SURFACE_POINTS = 128


@dataclass(frozen=True, kw_only=True)
class Overlay:
    """One class in one B-scan: a translucent picture of its box, placed in the B-scan's pixels."""

    style: ClassStyle
    left: int
    top: int
    picture: Image.Image


def grey_picture(frame: np.ndarray) -> Image.Image:
    """An (axial, lateral) B-scan in 8 bits, binned if it has more pixels than a screen will show."""
    if frame.dtype != np.uint8:
        frame = np.nan_to_num(frame.astype(np.float32), posinf=0, neginf=0)
        frame = ((frame - frame.min()) * (255 / (np.ptp(frame) or 1))).round().astype(np.uint8)
    picture = Image.fromarray(np.ascontiguousarray(frame))
    across, down = (-(-size // largest) for size, largest in zip(picture.size, _LARGEST_SIDE, strict=True))
    return picture.reduce((across, down))


def overlays(frame: np.ndarray, styles: Sequence[ClassStyle]) -> Iterator[Overlay]:
    """The classes in a B-scan's labels, each filled faintly and outlined, so that the tissue stays visible."""
    if not (labelled := bounding_box(frame)):
        return
    for style in styles:
        mask = frame[labelled] == style.label
        if box := bounding_box(mask):
            padded = np.pad(mask[box], 1)
            inside = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
            picture = Image.fromarray(mask[box] * (1 + inside.view(np.uint8)))
            colour = ImageColor.getrgb(style.colour)
            fill = _ANOMALY_FILL_ALPHA if style.name == ANOMALY else _FILL_ALPHA
            picture.putpalette([*colour, 0, *colour, 255, *colour, fill], "RGBA")
            left, top = labelled[1].start + box[1].start, labelled[0].start + box[0].start
            yield Overlay(style=style, left=left, top=top, picture=picture)


def surface_lines(retina: Retina, index: int) -> Iterator[np.ndarray]:
    """The retina's top and bottom in one B-scan as lines of (x, y) pixels, broken where there is no retina."""
    found = retina.found[index]
    step = max(len(found) // _SURFACE_POINTS, 1)
    for start, stop in np.flatnonzero(np.diff(found, prepend=False, append=False)).reshape(-1, 2):
        columns = np.r_[start : stop - 1 : step, stop - 1]
        top = retina.top[index, columns]
        yield np.stack([columns, top], axis=1)
        yield np.stack([columns, top + retina.height[index, columns]], axis=1)
