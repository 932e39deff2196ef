"""What each kind of mask file is read into, before it is put on its scan."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from angus_oct.datasets.class_names import ANOMALY, IGNORE, default_number, meaning
from angus_oct.io.view import Shape

COLOUR = 1 << 24  # a colour is the value COLOUR + 0xRRGGBB, which no grey is


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """A mask's stored values, and what its file says about them.

    Attributes:
        pixels: (third axis, second, first), the order in which files store them.
        affine: from indices to RAS. Without one, the mask is matched to its scan pixel for pixel.
        names: the class of each value that has one, also of values that no pixel holds.
        palette: the shade or colour in which each value is shown.
        overlaps: for each value that stands for several segments at once, their values, the one that counts first.
        has_segments: whether its format stores segments. Their values are never shades, and margins may be left out.
    """

    pixels: np.ndarray
    affine: np.ndarray | None = None
    names: dict[int, str] = field(default_factory=dict)
    palette: dict[int, int] = field(default_factory=dict)
    overlaps: dict[int, tuple[int, ...]] = field(default_factory=dict)
    has_segments: bool = False


class Segment(NamedTuple):
    """A named region. `voxels` are indices into the flattened pixels."""

    name: str
    value: int
    voxels: np.ndarray


def draw_segments(segments: Sequence[Segment], *, shape: Shape, affine: np.ndarray | None) -> Drawing:
    """One array for segments that may overlap. The smaller one counts, so that none hides another altogether."""
    segments = _with_distinct_values(segments)
    names = {segment.value: segment.name for segment in segments if segment.name and not default_number(segment.name)}
    pixels = np.zeros(shape[::-1], np.uint16)
    flat, overlaps = pixels.reshape(-1), dict[int, tuple[int, ...]]()
    highest = max([255, *(segment.value for segment in segments)])
    for _, value, voxels in sorted(segments, key=_precedence):
        under = flat[voxels]
        flat[voxels] = value
        for other in map(int, np.unique(under[under != 0])):
            joint = highest + 1 + len(overlaps)
            overlaps[joint] = (*overlaps.get(other, (other,)), value)
            flat[voxels[under == other]] = joint
    return Drawing(pixels=pixels, affine=affine, names=names, overlaps=overlaps, has_segments=True)


def greys_or_colours(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(rgb[..., :3], -1, 0)
    grey = (red == green) & (green == blue)
    if grey.all():
        return red
    return np.where(grey, red, COLOUR + (red.astype(np.int32) << 16) + (green.astype(np.int32) << 8) + blue)


def format_values(values: Iterable[float]) -> str:
    texts = [
        f"#{int(value) - COLOUR:06x}" if COLOUR <= value < 2 * COLOUR else f"{value:g}" for value in sorted(values)
    ]
    return ", ".join(texts if len(texts) <= 16 else [*texts[:12], "...", texts[-1]])


def _with_distinct_values(segments: Sequence[Segment]) -> list[Segment]:
    """Each layer counts from 1, so values repeat. The number in a default name is the one that the user saw."""
    numbers = [default_number(segment.name) for segment in segments]
    taken, distinct = Counter(numbers), []
    for segment, number in zip(segments, numbers, strict=True):
        value = number or max(segment.value, 1)
        while not number and taken[value]:
            value += 1
        taken[value] += 1
        distinct.append(segment._replace(value=value))
    return distinct


def _precedence(segment: Segment) -> tuple[bool, bool, int]:
    return meaning(segment.name) != IGNORE, meaning(segment.name) == ANOMALY, len(segment.voxels)
