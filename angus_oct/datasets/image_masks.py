"""Masks that are stored as pictures, whose palettes and colours must not be turned into brightness."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from angus_oct.errors import InputError
from angus_oct.io.formats.images import open_picture

COLOUR = 1 << 24  # a colour is the value COLOUR + 0xRRGGBB, which no grey is


def decode_masks(files: Sequence[Path]) -> tuple[np.ndarray, dict[int, int]]:
    """The values as (B-scan, axial, lateral), and the colour of each value that is a palette index."""
    bscans = []
    palette: dict[int, int] = {}
    for file in files:
        with open_picture(file) as picture:
            if picture.format == "JPEG":
                raise InputError(f"{file.name} is a JPEG, which smears a mask's values; export the mask as PNG")
            for page in ImageSequence.Iterator(picture):
                values, colours = _palette_values(page) if page.mode == "P" else (_values(page), {})
                merge_palette(palette, colours)
                bscans.append(values)
    return np.stack(bscans), palette


def merge_palette(palette: dict[int, int], other: dict[int, int]) -> None:
    """Programs that shrink PNG files renumber palettes, after which an index no longer tells the class."""
    for index, colour in other.items():
        if palette.setdefault(index, colour) != colour:
            raise InputError(
                f"palette index {index} is #{colour:06x} here but #{palette[index]:06x} in another mask; "
                "save the masks with one palette, or as grey values 0, 1, 2, ..."
            )


def _values(picture: Image.Image) -> np.ndarray:
    if picture.mode == "1":
        picture = picture.convert("L")
    if len(picture.getbands()) == 1:
        return np.asarray(picture)
    rgba = np.asarray(picture.convert("RGBA"))
    rgb, alpha = rgba[..., :3] * (rgba[..., 3:] > 0), rgba[..., 3]
    is_black_on_clear = not rgb.any() and not alpha.all()
    return alpha if is_black_on_clear else _greys_or_colours(rgb)


def _palette_values(picture: Image.Image) -> tuple[np.ndarray, dict[int, int]]:
    indices = np.asarray(picture)
    table = np.zeros((256, 3), np.uint8)
    entries = np.reshape(picture.getpalette() or [], (-1, 3))
    table[: len(entries)] = entries
    used = np.unique(indices[indices != 0])
    shown = _greys_or_colours(table)
    # A palette can also be a mere compression of grey labels, or of colours on a black that is not index 0.
    if (shown[used] < 32).any() and len({shown[0], *shown[used]}) > len(used):
        return shown[indices], {}
    return indices, {int(index): int.from_bytes(table[index].tobytes()) for index in used}


def _greys_or_colours(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(rgb, -1, 0)
    grey = (red == green) & (green == blue)
    if grey.all():
        return red
    return np.where(grey, red, COLOUR + (red.astype(np.int32) << 16) + (green.astype(np.int32) << 8) + blue)
