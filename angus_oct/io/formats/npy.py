"""NumPy's `.npy`: a B-scan as (axial, lateral) or a volume as (B-scan, axial, lateral), like the pages of a TIFF."""

from pathlib import Path

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import check_length
from angus_oct.io.formats.pixels import from_channels
from angus_oct.io.header import Header, three_axes
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

SMALLEST_SIDE = 16


def holds_pictures(path: Path) -> bool:
    """Tables, surfaces and Python objects are saved with the same extension."""
    try:
        shape, dtype, _ = _opening(path)
    except (OSError, ValueError):  # let reading report it
        return True
    return dtype.kind in "buif" and sum(side >= SMALLEST_SIDE for side in shape) >= 2


def read(source: ScanSource) -> Header:
    shape, dtype, start = _opening(source.path)
    if dtype.kind not in "buif":
        raise InputError(f"it holds values of the type {dtype}, but a scan holds real numbers")
    check_length(source.path.stat().st_size - start, int(np.prod(shape)) * dtype.itemsize)
    array = np.load(source.path, mmap_mode="r").view(np.ndarray).squeeze()
    has_channels = array.ndim > 2 and array.shape[-1] in (3, 4)
    if has_channels and (array.ndim == 4 or np.array_equal(array[..., 0], array[..., 1])):
        array = from_channels(array)
    sizes = three_axes(array.shape[::-1])
    return Header(shape=sizes, info=ScanInfo(), decode=lambda: array.reshape(sizes[::-1]).copy())


def write(path: Path, pixels: np.ndarray, info: ScanInfo) -> None:
    with path.open("wb") as file:
        np.save(file, pixels)


def _opening(path: Path) -> tuple[tuple[int, ...], np.dtype, int]:
    """The shape, the type and where the values start."""
    with path.open("rb") as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)
        return shape, dtype, file.tell()
