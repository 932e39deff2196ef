"""Put a mask on its scan's grid, where a viewer would show it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from angus_oct.errors import InputError
from angus_oct.io import ScanInfo, ScanSource
from angus_oct.io.formats.placement import LPS_TO_RAS
from angus_oct.io.header import format_shape
from angus_oct.io.spacing import UNSET, same_spacing
from angus_oct.io.view import Shape

PARALLEL = 0.999  # a cosine
# What nibabel and ITK write when they are given no geometry.
DEFAULT_DIRECTIONS = (np.eye(3), LPS_TO_RAS[:3, :3])
COPY_GEOMETRY = "If it was drawn on this scan, save it with the scan's origin and directions"


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The array in which a scan's file stores it, which is what masks are drawn on."""

    shape: Shape
    info: ScanInfo
    source: ScanSource | None = None

    @classmethod
    def of(cls, scan: torch.Tensor) -> Self:
        info, (_, columns, rows, count) = ScanInfo.of(scan), scan.shape
        return cls(shape=info.view.stored_shape if info.view else (columns, rows, count), info=info)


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
    is_placed, stored = grid.info.placement is not None, grid.info.stored_affine
    spaces = [stored] if is_placed else [stored, LPS_TO_RAS @ stored]
    fits = [fit for space in spaces if (fit := _fit(pixels.T, affine, space, grid.shape))]
    whole = [fit for fit in fits if fit.pixels.shape == grid.shape and not any(fit.start)]
    if not whole and same_size and (_is_default(affine) or not is_placed):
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
        raise InputError(f"the mask's geometry puts it outside its scan, whole or in part. {COPY_GEOMETRY}")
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
    """A mask may have the scan's true spacing, or the one that a viewer reads from the scan's header."""
    if sorted(fit.steps)[1] > UNSET:  # micrometres, in a header without a unit
        return
    in_viewers = np.linalg.norm(grid.info.stored_affine[:3, :3], axis=0)
    for own, true, viewed, size in zip(fit.steps, grid.info.stored_spacing_mm, in_viewers, grid.shape, strict=True):
        if true and size > 1 and not any(same_spacing(own, mm) for mm in (true, viewed, UNSET)):
            raise InputError(f"the mask has a spacing of {own:g} mm where its scan has {true:g} mm")


def _is_default(affine: np.ndarray) -> bool:
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return not affine[:3, 3].any() and any(np.allclose(directions, default) for default in DEFAULT_DIRECTIONS)
