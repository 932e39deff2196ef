"""The bright bands of the outer retina. Lengths are in rows of 3.9 µm."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from angus_oct.surfaces.band import Band
from angus_oct.surfaces.graph import search

BRUCH_ABOVE_EDGE = 1.0  # a Spectralis draws Bruch's membrane this far above the steepest fall in brightness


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
    top, bottom = _find_bounds(pixels, middle)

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
    surfaces = band.to_scan(rows, smoothing=2)
    surfaces[-1] -= BRUCH_ABOVE_EDGE
    return surfaces


def _find_bounds(pixels: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """Edges alone could enclose just one of the bright bands, so it also costs to leave brightness outside."""
    band = Band(pixels, middle - 28, middle + 28, rows=57, pool=2)
    rise = band.brightening(lateral=1, axial=1.5)
    profile = uniform_filter1d(band.pixels, 15, axis=1)
    nuclear = np.quantile(profile[..., :20], 0.25, axis=-1, keepdims=True)
    brightness = (profile - nuclear) / (profile.max(-1, keepdims=True) - nuclear).clip(0.05)
    above, below = (brightness - 0.4).clip(0, 0.2).cumsum(-1), -(brightness - 0.6).clip(0, 0.2).cumsum(-1)
    # A bright external limiting membrane has the same edge as the ellipsoid zone, but lies unusually high.
    unusual = 0.0015 * (np.arange(-28, 29) + 9) ** 2
    costs = np.stack([0.35 * above + unusual - rise.clip(max=0.3), 0.2 * below + rise])
    return band.to_scan(search(costs, stiffness=0.1, max_step=2, coupling=0.05, gaps=[(13, 32)]), smoothing=1.5)
