"""Read label masks onto the grid of their scan."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from monai.data import MetaTensor

from angus_oct.datasets.class_names import BACKGROUND, IGNORE, meaning
from angus_oct.datasets.mask_formats import read_drawing
from angus_oct.datasets.mask_formats.drawing import COLOUR, Drawing, format_values
from angus_oct.datasets.placing import Grid, place
from angus_oct.errors import InputError
from angus_oct.io.reading import naming_the_file
from angus_oct.io.view import View

NOT_GRADED = 255  # the label of pixels that count neither in training nor in a score
MAX_LABEL = 63  # larger values are shades or colours, chosen to be seen and not to be counted
WHITES = (255, 65535)


@dataclass(frozen=True)
class PartlyGraded(os.PathLike[str]):
    """The path of a mask in which only some B-scans were graded, and their indices."""

    path: Path
    bscans: tuple[int, ...]

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


MaskPath = str | Path | PartlyGraded


@dataclass(frozen=True, kw_only=True)
class Contents:
    """How often each value but 0 occurs in a mask's graded B-scans. The other fields are those of a `Drawing`."""

    counts: dict[int, int]
    names: dict[int, str]
    palette: dict[int, int]
    overlaps: dict[int, tuple[int, ...]]

    @property
    def values(self) -> list[int]:
        """Those that were drawn, with each overlap taken apart."""
        return sorted({part for value in self.counts for part in self.overlaps.get(value, (value,))})

    def with_overlaps(self, labels: Mapping[int, int]) -> dict[int, int]:
        """Labels for the overlaps too: that of the first segment which has one."""
        joint = {value: [labels[part] for part in parts if labels.get(part)] for value, parts in self.overlaps.items()}
        return {**labels, **{value: found[0] for value, found in joint.items() if found}}


def read_mask(
    path: MaskPath,
    *,
    like: torch.Tensor,
    values: Mapping[int, int] | None = None,
    classes: Mapping[str, int] | None = None,
) -> MetaTensor:
    """Read the mask of the scan `like`, as uint8 with the scan's shape, affine and metadata.

    By default values are kept, except that a mask drawn in white or in one colour becomes 0 and 1. What was not graded
    becomes `NOT_GRADED`.

    Args:
        values: the label for each stored value; all others become 0.
        classes: instead, a model's label for each class. A mask that names its classes is matched by name, any other
            holds the model's labels already, and a class that the model lacks is an error.
    """
    grid = Grid.of(like)
    white_is_ungraded = classes is not None or any((values or {}).get(white) == NOT_GRADED for white in WHITES)
    pixels, contents = load_mask(path, grid, white_is_ungraded=white_is_ungraded)
    if values is None:
        with naming_the_file(Path(path)):
            values = _own_labels(contents) if classes is None else _labels_by_name(contents, classes)
    labels = _relabel(pixels, list(contents.counts), contents.with_overlaps(values))
    if isinstance(path, PartlyGraded):
        labels[np.setdiff1d(range(len(labels)), path.bscans)] = NOT_GRADED
    result = grid.info.attach(labels.T[None])
    if isinstance(like, MetaTensor):
        result.affine = like.affine.clone()
    return result


def load_mask(path: MaskPath, grid: Grid, *, white_is_ungraded: bool = False) -> tuple[np.ndarray, Contents]:
    """A mask's stored values, turned and cut like its scan, as (B-scan, axial, lateral) with 0 as the background."""
    drawing = read_drawing(Path(path), grid)
    is_named = bool(drawing.names) or drawing.has_segments
    with naming_the_file(Path(path)):
        bscans = path.bscans if isinstance(path, PartlyGraded) else None
        pixels = _on_scan(drawing, grid, bscans)
        if not (white_is_ungraded or is_named):
            pixels = _on_black(pixels)
        counts = _count(pixels, is_named=is_named)
    return pixels, Contents(counts=counts, names=drawing.names, palette=drawing.palette, overlaps=drawing.overlaps)


def is_paint(value: int) -> bool:
    """Whether a value is white or a colour, which says "marked" but not as what."""
    return value in WHITES or value >= COLOUR


def _on_scan(drawing: Drawing, grid: Grid, bscans: tuple[int, ...] | None) -> np.ndarray:
    view, pixels = grid.info.view or View(stored_shape=grid.shape), drawing.pixels
    count = view.shape[2]
    if bscans and bscans[-1] >= count:
        raise InputError(f"B-scan {bscans[-1] + 1} is listed as graded, but the scan has {count}")
    if bscans and drawing.affine is None and len(pixels) == len(bscans):  # only the graded ones have a picture
        pixels = _among_empty(pixels, bscans, count)
    pixels = view.take(place(pixels, drawing.affine, grid, may_be_cropped=drawing.has_segments))
    return _among_empty(pixels[list(bscans)], bscans, count) if bscans else pixels


def _among_empty(pixels: np.ndarray, bscans: tuple[int, ...], count: int) -> np.ndarray:
    volume = np.zeros((count, *pixels.shape[1:]), pixels.dtype)
    volume[list(bscans)] = pixels
    return volume


def _own_labels(contents: Contents) -> dict[int, int]:
    ungraded = {value: NOT_GRADED for value, name in contents.names.items() if meaning(name) == IGNORE}
    found = [value for value in contents.values if value not in ungraded]
    if len(found) == 1 and is_paint(found[0]):
        return {found[0]: 1} | ungraded
    if max(found, default=0) > MAX_LABEL:
        raise InputError(f"the mask holds {format_values(found)}; save it with the labels 0, 1, 2, ...")
    return {value: value for value in found} | ungraded


def _labels_by_name(contents: Contents, classes: Mapping[str, int]) -> dict[int, int]:
    known = {BACKGROUND: 0, IGNORE: NOT_GRADED} | {meaning(name): label for name, label in classes.items()}
    labels = {}
    for value in contents.values:
        name = contents.names.get(value)
        if name is not None and meaning(name) in known:
            labels[value] = known[meaning(name)]
        elif name is None and (value == NOT_GRADED or (not contents.names and value in known.values())):
            labels[value] = value
        elif contents.names:
            held = repr(name) if name else f"the value {value} without a name"
            raise InputError(f"the mask holds {held}, but the classes are {', '.join(classes)}")
        else:
            choice = ", ".join(f"{label} {key}" for key, label in classes.items())
            raise InputError(f"the mask holds the value {format_values([value])}, but the classes are {choice}")
    return labels


def _relabel(pixels: np.ndarray, found: list[int], values: Mapping[int, int]) -> np.ndarray:
    if all(values.get(value) == value for value in found):
        return np.require(pixels, np.uint8, ["C", "W"])
    labels = np.zeros(pixels.shape, np.uint8)
    for value in values.keys() & found:
        labels[pixels == value] = values[value]
    return labels


def _on_black(pixels: np.ndarray) -> np.ndarray:
    """Black on white as white on black. No lesion fills most of a B-scan and most of its border."""
    border = np.concatenate([pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]], axis=1)
    for white in WHITES:
        candidates = np.flatnonzero((border == white).mean(axis=1) > 0.75)
        on_white = [index for index in candidates if (pixels[index] == white).mean() > 0.5]
        if not on_white:
            continue
        if np.delete(pixels, on_white, axis=0).any() or ((pixels > 0) & (pixels <= MAX_LABEL)).any():
            raise InputError(
                f"{white} fills most of B-scan {on_white[0] + 1}, beside other labels. If it marks what was not "
                f"graded, add ignore={white} to --classes; otherwise save the mask with 0 as its background"
            )
        swapped, drawn = np.zeros_like(pixels), pixels[on_white]
        swapped[on_white] = np.where(drawn == white, 0, np.where(drawn == 0, white, drawn))
        return swapped
    return pixels


def _count(pixels: np.ndarray, *, is_named: bool) -> dict[int, int]:
    found, counts = np.unique(pixels[pixels != 0], return_counts=True)
    if not np.isfinite(found).all() or (found < 0).any():
        raise InputError(f"labels are whole numbers from 0, but the mask holds {format_values(found.tolist())}")
    if (found % 1).any() or (not is_named and _has_blended_edges(pixels, found)):
        raise InputError(
            f"the mask's values are smeared, as by JPEG or by resizing ({format_values(found.tolist())}); "
            "save it without loss, and resize it only to the nearest neighbour"
        )
    return {int(value): int(count) for value, count in zip(found, counts, strict=True)}


def _has_blended_edges(pixels: np.ndarray, found: np.ndarray) -> bool:
    """Blending leaves many shades, or a few that only ever form lines one pixel wide."""
    shades = found[found > MAX_LABEL]
    if len(found) < 3 or not len(shades) or (shades.tolist() == [NOT_GRADED] and len(found) < 16):
        return False
    if len(found) > MAX_LABEL:
        return True
    corner = pixels[:, 1:, 1:]
    solid = (corner == pixels[:, :-1, 1:]) & (corner == pixels[:, 1:, :-1]) & (corner == pixels[:, :-1, :-1])
    return len(np.setdiff1d(found, corner[solid & (corner != 0)])) >= 2
