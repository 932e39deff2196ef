"""The part of a scan between two surfaces, straightened."""

import numpy as np
from scipy.ndimage import gaussian_filter1d


class Band:
    """`rows` samples from `top` to `bottom` in each column of (B-scan, column, row) pixels.

    Layers that follow the two surfaces are level here, so they can be averaged along their course, and the eye's
    movement between B-scans is gone.

    Args:
        pool: how many columns are averaged into one.
    """

    def __init__(self, pixels: np.ndarray, top: np.ndarray, bottom: np.ndarray, *, rows: int, pool: int = 1) -> None:
        self.top, self.row_height, self.pool = top, (bottom - top) / (rows - 1), pool
        depth = pixels.shape[-1]
        edges = top[..., None] + self.row_height[..., None] * np.arange(rows, dtype=np.float32)
        position = (edges - 0.5).clip(0, depth - 1)
        upper = position.astype(np.intp)
        above, below = (np.take_along_axis(pixels, row, -1) for row in (upper, np.minimum(upper + 1, depth - 1)))
        self.pixels = pool_columns(above + (below - above) * (position % 1), pool)

    def brightening(self, *, lateral: float, axial: float) -> np.ndarray:
        """The rise in brightness with depth after Gaussian smoothing, scaled so that a sharp step gives its height."""
        smooth = gaussian_filter1d(self.pixels, lateral, axis=1, mode="nearest")
        return gaussian_filter1d(smooth, axial, order=1, mode="nearest") * axial * 2.5

    def to_scan(self, rows: np.ndarray, *, smoothing: float) -> np.ndarray:
        """Rows (..., B-scan, pooled column) of the band as smooth surfaces in the scan."""
        smooth = smooth_columns(rows, smoothing)
        return self.top + self.row_height * stretch_columns(smooth, self.top.shape[-1], self.pool)


def pool_columns(pixels: np.ndarray, pool: int) -> np.ndarray:
    padded = np.pad(pixels, ((0, 0), (0, -pixels.shape[1] % pool), (0, 0)), mode="edge")
    return padded.reshape(len(pixels), -1, pool, pixels.shape[-1]).mean(2)


def stretch_columns(surfaces: np.ndarray, columns: int, zoom: float) -> np.ndarray:
    """Interpolate surfaces to `columns` columns that are `zoom` times narrower."""
    centres, known = (np.arange(columns) + 0.5) / zoom - 0.5, np.arange(surfaces.shape[-1])
    return np.apply_along_axis(lambda rows: np.interp(centres, known, rows), -1, surfaces).astype(np.float32)


def smooth_columns(surfaces: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian smoothing that keeps a surface's slope at the scan's sides."""
    reach = int(4 * sigma) + 1
    padding = [(0, 0)] * (surfaces.ndim - 1) + [(reach, reach)]
    padded = np.pad(surfaces.astype(np.float32), padding, mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma)[..., reach:-reach]
