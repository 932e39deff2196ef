"""Conversions of pixel values that several formats need."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from angus_oct.errors import InputError

Item = TypeVar("Item")

THREADS = 4


def decode_each(decode: Callable[[Item], np.ndarray], items: Sequence[Item]) -> np.ndarray:
    """Decode B-scans in threads, straight into one array."""
    first = decode(items[0])
    volume = np.empty((len(items), *first.shape), first.dtype)
    volume[0] = first

    def fill(index: int) -> None:
        bscan = decode(items[index])
        if (bscan.shape, bscan.dtype) != (first.shape, first.dtype):
            raise InputError(f"B-scan {index + 1} differs from the first in size or bit depth")
        volume[index] = bscan

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, range(1, len(items))))
    return volume


def refuse_colour(rgb: np.ndarray) -> None:
    """Let grey scans with tints or coloured marks pass. The brightness of a colour picture is not reflectivity."""
    sample = rgb[..., ::8, ::8, :3].astype(np.float32)
    chroma = sample.max(axis=-1) - sample.min(axis=-1)
    if (chroma > 0.15 * sample.max()).mean() > 0.2:
        raise InputError("it is a colour picture, such as a photograph or a false-colour scan, not a grey OCT B-scan")


def to_grey(rgb: np.ndarray) -> np.ndarray:
    refuse_colour(rgb)
    return rgb[..., 1].copy()  # green carries most of the luminance, and is exact for a copy of a grey scan


def from_channels(channels: np.ndarray) -> np.ndarray:
    """For arrays, whose three or four values of a pixel may as well be B-scans or measurements as a grey picture."""
    grey = to_grey(channels)
    if any((channels[..., other] != grey).mean() > 0.2 for other in (0, 2)):
        raise InputError(f"it has {channels.shape[-1]} different values for each pixel, but a scan has one")
    return grey


def to_integers(pixels: np.ndarray) -> np.ndarray:
    """For formats without floats: whole numbers are kept where they fit in 16 bits, others are stretched over them."""
    if pixels.dtype == np.uint8:
        return pixels
    low, high = pixels.min(), pixels.max()
    if low < 0 or high > 65535 or (pixels % 1).any():
        pixels = np.rint((pixels - low) * (65535 / (high - low or 1)))
    return pixels.astype(np.uint16)
