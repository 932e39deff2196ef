"""Masks that are stored as pictures, whose palettes and colours must not be turned into brightness."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from angus_oct.datasets.mask_formats.drawing import Drawing, greys_or_colours
from angus_oct.errors import InputError
from angus_oct.io.formats.images import open_picture
from angus_oct.io.header import check_size

PHOTOMETRIC, WHITE_IS_ZERO = 262, 0
DARK = 32

Page = tuple[np.ndarray, dict[int, int]]


def read(files: Sequence[Path]) -> Drawing:
    pages = [page for file in files for page in _pages(file)]
    if len({values.shape for values, _ in pages}) > 1:
        raise InputError("the mask's pictures differ in size")
    palette = {index: colour for _, colours in pages for index, colour in colours.items()}
    if all(colours.items() <= palette.items() for _, colours in pages):
        return Drawing(pixels=np.stack([values for values, _ in pages]), palette=palette)
    # Programs that shrink PNG files renumber each palette, after which only the colours tell the classes.
    return Drawing(pixels=np.stack([_shown(*page) for page in pages]))


def _shown(values: np.ndarray, palette: dict[int, int]) -> np.ndarray:
    return np.array([palette.get(index, 0) for index in range(256)], np.int32)[values] if palette else values


def _pages(file: Path) -> list[Page]:
    with open_picture(file) as picture:
        if picture.format in ("JPEG", "MPO"):
            raise InputError(f"{file.name} is a JPEG, which smears a mask's values; export the mask as PNG")
        check_size((*picture.size, getattr(picture, "n_frames", 1)))
        pages = ImageSequence.Iterator(picture)
        return [_palette_values(page) if page.mode == "P" else (_values(page), {}) for page in pages]


def _values(picture: Image.Image) -> np.ndarray:
    if picture.mode == "1":
        return np.asarray(picture.convert("L"))
    if len(picture.getbands()) == 1:
        values = np.asarray(picture)
        # Pillow gives the shades that are shown. ImageJ's inverting table shows the labels 0, 1, 2 as 255, 254, 253.
        is_inverted = picture.mode == "L" and getattr(picture, "tag_v2", {}).get(PHOTOMETRIC) == WHITE_IS_ZERO
        return 255 - values if is_inverted and (values == 255).mean() > 0.5 else values
    rgba = np.asarray(picture.convert("RGBA"))
    rgb, alpha = rgba[..., :3] * (rgba[..., 3:] > 0), rgba[..., 3]
    is_black_on_clear = not rgb.any() and not alpha.all()
    return alpha if is_black_on_clear else greys_or_colours(rgb)


def _palette_values(picture: Image.Image) -> Page:
    indices = np.asarray(picture)
    table = np.zeros((256, 3), np.uint8)
    entries = np.reshape(picture.getpalette() or [], (-1, 3))
    table[: len(entries)] = entries
    shown, counts = greys_or_colours(table), np.array(picture.histogram())
    used = np.flatnonzero(counts[1:]) + 1
    commonest = int(counts.argmax())
    if commonest and picture.has_transparency_data:
        rgba = np.asarray(picture.convert("RGBA"))
        if not rgba[indices == commonest, 3].any():
            return _values(picture), {}
    # A palette can also be a mere compression of grey labels, or of colours on a background that is not index 0.
    is_compression = (shown[used] < DARK).any() or (commonest and shown[commonest] == 255)
    if is_compression and len({shown[0], *shown[used]}) > len(used):
        return shown[indices], {}
    return indices, {int(index): int(shown[index]) for index in used}
