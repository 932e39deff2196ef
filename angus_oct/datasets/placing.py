"""Put a mask on its scan's grid, where a viewer would show it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io import ScanSource
from angus_oct.io.header import Shape, format_shape
from angus_oct.io.paths import suffix_of
from angus_oct.io.scan import Spacing
from angus_oct.io.spacing import AXES, UNSET, same_spacing

PARALLEL = 0.999  # a cosine
# What nibabel and ITK write when they are given no geometry.
DEFAULT_DIRECTIONS = (np.eye(3), np.diag([-1.0, -1, 1]))
PLACED_FORMATS = (".nii", ".nii.gz", ".mhd", ".mha", ".nrrd", ".nhdr")
COPY_GEOMETRY = "If it was drawn on this scan, save it with the scan's origin and directions"


@dataclass(frozen=True, kw_only=True)
class Grid:
    """A scan's pixels as its file stores them, and their place in RAS."""

    shape: Shape
    spacing: Spacing
    affine: np.ndarray
    path: Path | None = None
    source: ScanSource | None = None

    @property
    def is_placed(self) -> bool:
        """Whether the file says where the scan lies. Pictures, for example, do not."""
        return not _is_default(self.affine) or (self.path is not None and suffix_of(self.path) in PLACED_FORMATS)


class _Fit(NamedTuple):
    """A mask with its axes along the scan's, as (lateral, axial, B-scan), and where its first pixel lies there."""

    pixels: np.ndarray
    start: tuple[int, ...]
    steps: tuple[float, ...]


def place(pixels: np.ndarray, affine: np.ndarray | None, grid: Grid, *, may_be_cropped: bool) -> np.ndarray:
    """A mask on the grid. Both are (third axis, second, first), and nothing is ever resampled."""
    if not pixels.size:
        return np.zeros(grid.shape[::-1], pixels.dtype)
    wrong_size = f"the mask's size is {format_shape(pixels.shape[::-1])}, its scan's {format_shape(grid.shape)}"
    same_size = pixels.shape[::-1] == grid.shape
    if affine is None:
        if not same_size:
            raise InputError(wrong_size)
        return pixels

    # ITK shows pictures in its default directions, and our own NIfTI copy of them has nibabel's.
    spaces = [grid.affine] if grid.is_placed else [grid.affine, np.diag([-1, -1, 1, 1]) @ grid.affine]
    fits = [fit for space in spaces if (fit := _fit(pixels.T, affine, space, grid.shape))]
    whole = [fit for fit in fits if fit.pixels.shape == grid.shape and not any(fit.start)]
    if not whole and same_size and (_is_default(affine) or not grid.is_placed):
        whole = [_Fit(pixels.T, (0, 0, 0), tuple(np.linalg.norm(affine[:3, :3], axis=0)))]
    if whole:
        _check_spacing(whole[0], grid)
        return whole[0].pixels.T
    if not fits:
        raise InputError(f"the mask's axes are oblique to its scan's. {COPY_GEOMETRY}")

    fit = max(fits, key=lambda fit: _shared(fit, grid.shape)[0].size)
    _check_spacing(fit, grid)
    # Another size from the same corner is the mask of another scan more often than a crop.
    if not may_be_cropped and not same_size and (_is_default(affine) or not any(fit.start)):
        raise InputError(wrong_size)
    inside, window = _shared(fit, grid.shape)
    if not inside.size or np.count_nonzero(inside) < np.count_nonzero(pixels):
        raise InputError(
            f"by its origin and directions, the mask lies outside its scan, whole or in part. {COPY_GEOMETRY}"
        )
    placed = np.zeros(grid.shape[::-1], pixels.dtype)
    placed.T[window] = inside
    return placed


def _fit(pixels: np.ndarray, affine: np.ndarray, space: np.ndarray, shape: Shape) -> _Fit | None:
    """Distances are counted in the mask's own pixels, because either file may lack a spacing."""
    steps, scan_steps = (np.linalg.norm(matrix[:3, :3], axis=0) for matrix in (affine, space))
    to_scan = np.linalg.inv(space[:3, :3] / scan_steps)
    cosines = to_scan @ (affine[:3, :3] / steps)
    order = np.abs(cosines).argmax(axis=1)
    signs = cosines[range(3), order]
    if len(set(order)) < 3 or np.abs(signs).min() < PARALLEL:
        return None
    pixels, steps = np.flip(pixels.transpose(order), tuple(np.flatnonzero(signs < 0))), steps[order]
    sizes = np.array(pixels.shape)
    start = to_scan @ (affine[:3, 3] - space[:3, 3]) / steps - (signs < 0) * (sizes - 1)
    # Along a reversed axis, a rounded spacing adds up.
    drift = np.minimum(np.abs(scan_steps / steps - 1), 0.03) * sizes * (signs < 0)
    start[(sizes == shape) & ((np.abs(start) <= drift) | (sizes == 1))] = 0
    return _Fit(pixels, tuple(map(round, start)), tuple(steps))


def _shared(fit: _Fit, shape: Shape) -> tuple[np.ndarray, tuple[slice, ...]]:
    """The part of a mask that lies on the scan, and the part of the scan that it covers."""
    start = np.array(fit.start)
    low, high = np.clip(start, 0, shape), np.clip(start + fit.pixels.shape, 0, shape)
    inside = tuple(map(slice, np.maximum(low - start, 0), np.maximum(high - start, 0)))
    return fit.pixels[inside], tuple(map(slice, low, high))


def _check_spacing(fit: _Fit, grid: Grid) -> None:
    if any(step > axis.coarsest_mm and step != UNSET for axis, step in zip(AXES[:2], fit.steps, strict=False)):
        return  # micrometres in a header without a unit
    for own, scans, size in zip(fit.steps, grid.spacing, grid.shape, strict=True):
        if scans and size > 1 and not np.isclose(own, UNSET) and not same_spacing(own, scans):
            raise InputError(f"the mask has a spacing of {own:g} mm where its scan has {scans:g} mm")


def _is_default(affine: np.ndarray) -> bool:
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return not affine[:3, 3].any() and any(np.allclose(directions, default) for default in DEFAULT_DIRECTIONS)
