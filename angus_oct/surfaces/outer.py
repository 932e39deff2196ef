"""The bright bands of the outer retina. Lengths are in rows of 3.9 µm."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from angus_oct.surfaces.band import Band
from angus_oct.surfaces.graph import search


def find_outer_complex(pixels: np.ndarray) -> np.ndarray:
    """The rough middle of the photoreceptor and RPE bands: bright, under a dark layer that has tissue above it."""
    top = np.zeros(pixels.shape[:2], np.float32)
    band = Band(pixels, top, top + pixels.shape[-1], rows=pixels.shape[-1] // 2 + 1, pool=4)
    background = np.quantile(band.pixels, 0.3, axis=(1, 2), keepdims=True)
    signal = (band.pixels - background).clip(0)

    def mean_above(rows: int, *, window: int) -> np.ndarray:
        means = uniform_filter1d(signal, window // 2, mode="constant")
        return np.pad(means, ((0, 0), (0, 0), (rows // 2, 0)))[..., : signal.shape[-1]]

    bright, nuclear, inner = mean_above(0, window=18), mean_above(22, window=14), mean_above(40, window=30)
    # The nerve fibre layer can be as bright, but has only vitreous above it.
    score = bright - 0.7 * nuclear - 2.5 * (0.35 * bright - inner).clip(0)
    return band.to_scan(search(-score[None], stiffness=0.01, max_step=8)[0], smoothing=1.5)


def find_outer_surfaces(pixels: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """The five surfaces from the top of the ellipsoid zone to Bruch's membrane."""
    band = Band(pixels, middle - 24, middle + 24, rows=49, pool=2)
    rise = band.brightening(lateral=1, axial=1.5)
    rows = search(np.stack([-rise, rise]), stiffness=0.1, max_step=2, coupling=0.05, gaps=[(13, 27)])
    top, bottom = band.to_scan(rows, smoothing=1.5)

    # In 32 steps from the ellipsoid zone's top to Bruch's membrane, and 4 more on either side.
    margin = (bottom - top) / 8
    band = Band(pixels, top - margin, bottom + margin, rows=41, pool=2)
    rise = band.brightening(lateral=1.5, axial=1.5)
    depth = (np.arange(41) - 4) / 32
    costs = [
        -rise + 2 * depth**2,
        rise + 4 * (depth - 0.24) ** 2,
        -rise + 4 * (depth - 0.45) ** 2,
        -0.3 * rise + 8 * (depth - 0.68) ** 2,
        rise + 2 * (depth - 1) ** 2,
    ]
    rows = search(np.stack(costs), stiffness=0.05, max_step=1, coupling=0.03, gaps=[(4, 12), (3, 14), (4, 12), (6, 14)])
    return band.to_scan(rows, smoothing=2)
