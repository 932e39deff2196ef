"""Read label masks. A mask is matched to its scan pixel for pixel."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from monai.data import MetaTensor

from angus_oct.datasets.image_masks import COLOUR, decode_masks
from angus_oct.errors import InputError
from angus_oct.io.folders import only_scan
from angus_oct.io.formats import images, reader_of
from angus_oct.io.header import format_shape
from angus_oct.io.paths import PathLike
from angus_oct.io.reading import naming_the_file, read_header
from angus_oct.io.scan import ScanInfo, Spacing
from angus_oct.io.spacing import same_spacing, settle_spacing

MAX_LABEL = 63  # larger values are shades or colours, chosen to be seen and not to be counted


@dataclass(frozen=True, kw_only=True)
class StoredMask:
    """A mask's values as (B-scan, axial, lateral), how often each but 0 occurs, and their colours in a palette."""

    pixels: np.ndarray
    counts: dict[int, int]
    palette: dict[int, int]


def read_mask(path: PathLike, *, like: torch.Tensor, values: Mapping[int, int] | None = None) -> MetaTensor:
    """Read the mask of the scan `like`, as uint8 with the scan's shape, affine and metadata.

    Args:
        values: the label for each stored value; all others become 0. By default values are kept, except that a mask
            drawn in white or in one colour becomes 0 and 1.
    """
    info = ScanInfo.of(like)
    mask = load_mask(Path(path), shape=tuple(like.shape[1:]), spacing=info.spacing_mm)
    if values is None:
        values = _own_values(path, list(mask.counts))
    if all(values.get(value) == value for value in mask.counts):
        labels = mask.pixels.astype(np.uint8, copy=False)
    else:
        labels = np.zeros(mask.pixels.shape, np.uint8)
        for value in mask.counts.keys() & values.keys():
            labels[mask.pixels == value] = values[value]
    result = info.attach(labels.T[None])
    if isinstance(like, MetaTensor):
        result.affine = like.affine.clone()
    return result


def load_mask(path: Path, *, shape: tuple[int, ...], spacing: Spacing) -> StoredMask:
    """Read a mask as it is stored, and check it against its scan's shape and spacing."""
    source = only_scan(path)
    header = read_header(source)
    with naming_the_file(path):
        if header.shape != shape:
            raise InputError(f"the mask's size is {format_shape(header.shape)}, its scan's {format_shape(shape)}")
        for own, scans in zip(settle_spacing(header, None).spacing_mm, spacing, strict=True):
            if own and scans and not same_spacing(own, scans):
                raise InputError(f"the mask has a spacing of {own:g} mm where its scan has {scans:g} mm")
        is_picture = reader_of(source.files[0]) is images.read
        pixels, palette = decode_masks(source.files) if is_picture else (header.decode(), {})
        return StoredMask(pixels=pixels, counts=_count(pixels), palette=palette)


def is_paint(value: int) -> bool:
    """Whether a value is white or a colour, which says "marked" but not as what."""
    return value in (255, 65535) or value >= COLOUR


def format_values(values: Iterable[float]) -> str:
    texts = [
        f"#{int(value) - COLOUR:06x}" if COLOUR <= value < 2 * COLOUR else f"{value:g}" for value in sorted(values)
    ]
    return ", ".join(texts if len(texts) <= 16 else [*texts[:12], "...", texts[-1]])


def _own_values(path: PathLike, found: list[int]) -> dict[int, int]:
    if len(found) == 1 and is_paint(found[0]):
        return {found[0]: 1}
    if max(found, default=0) > MAX_LABEL:
        raise InputError(f"{path}: the mask holds {format_values(found)}; save it with the labels 0, 1, 2, ...")
    return {value: value for value in found}


def _count(pixels: np.ndarray) -> dict[int, int]:
    found, counts = np.unique(pixels[pixels != 0], return_counts=True)
    if not np.isfinite(found).all() or (found < 0).any():
        raise InputError(f"labels are whole numbers from 0, but the mask holds {format_values(found.tolist())}")
    if (found % 1).any() or _has_blended_edges(pixels, found):
        raise InputError(
            f"the mask's values are smeared, as by JPEG or by resizing ({format_values(found.tolist())}); "
            "save it without loss, and resize it only to the nearest neighbour"
        )
    return {int(value): int(count) for value, count in zip(found, counts, strict=True)}


def _has_blended_edges(pixels: np.ndarray, found: np.ndarray) -> bool:
    """Blending leaves many shades, or a few that only ever form lines one pixel wide."""
    if len(found) < 3 or found[-1] <= MAX_LABEL:
        return False
    if len(found) > MAX_LABEL:
        return True
    corner = pixels[:, 1:, 1:]
    solid = (corner == pixels[:, :-1, 1:]) & (corner == pixels[:, 1:, :-1]) & (corner == pixels[:, :-1, :-1])
    return len(np.setdiff1d(found, corner[solid & (corner != 0)])) >= 2
