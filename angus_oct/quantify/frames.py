"""Volumes as stacks of B-scans, the order in which they are measured and drawn."""

import numpy as np
import torch


def frames_of(volume: torch.Tensor) -> np.ndarray:
    """A (1, lateral, axial, B-scan) tensor as a (B-scan, axial, lateral) array whose B-scans are cheap to visit."""
    pixels = volume.detach().as_subclass(torch.Tensor).cpu().numpy()[0]
    if pixels.strides[2] >= max(pixels.strides[:2]):
        return pixels.T
    # Interleaved B-scans would each drag the whole volume through the cache. One lateral plane fits in it.
    planes = np.empty_like(pixels, shape=(pixels.shape[2], *pixels.shape[:2]), order="C")
    for column, plane in enumerate(pixels):
        planes[:, column] = plane.T
    return planes.transpose(0, 2, 1)


def bounding_box(frame: np.ndarray) -> tuple[slice, slice] | None:
    """The rows and columns that hold a B-scan's non-zero pixels."""
    rows = np.flatnonzero(frame.max(axis=1))
    if not rows.size:
        return None
    columns = np.flatnonzero(frame[rows[0] : rows[-1] + 1].max(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def band_mean(frames: np.ndarray, surface: np.ndarray, *, first: int, last: int, step: int = 1) -> np.ndarray:
    """The en-face map of the mean intensity from `first` to `last` rows below a surface."""
    bscans, depth, columns = frames.shape
    rows = (surface[:, None] + np.arange(first, last + 1, step)[:, None]).clip(0, depth - 1)
    return frames[np.arange(bscans)[:, None, None], rows, np.arange(columns)].mean(axis=1, dtype=np.float32)
