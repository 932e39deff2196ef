"""The retina's top, and the layers between it and the photoreceptors. Lengths are in rows of 3.9 µm."""

import numpy as np
from scipy.ndimage import grey_closing

from angus_oct.surfaces.band import Band, smooth_columns
from angus_oct.surfaces.graph import search

# Usual depths of RNFL-GCL to OPL-HFL, as shares of the way from the ILM to the ellipsoid zone.
USUAL_DEPTHS = np.array([0.14, 0.29, 0.44, 0.57, 0.68])
FOVEAL_DEPTHS = np.array([0.03, 0.05, 0.08, 0.12, 0.17])
# Usual depths of the three surfaces between RNFL-GCL and OPL-HFL, as shares of the way between those.
MIDDLE_DEPTHS = np.array([0.29, 0.56, 0.81])
# Bright and dark layers alternate: +1 where the deeper one is darker.
DARKENS = np.array([1, -1, 1, -1, 1])


def find_ilm(pixels: np.ndarray, ellipsoid: np.ndarray) -> np.ndarray:
    """The edge with vitreous above it and tissue under it. A detached membrane has an edge, but no tissue."""
    floor = smooth_columns(ellipsoid, 8)
    band = Band(pixels, floor - 160, floor - 20, rows=141)
    vitreous = np.quantile(band.pixels[..., 20:80], 0.5, axis=(1, 2), keepdims=True)
    tissue = np.median(band.pixels[..., -25:], axis=(1, 2), keepdims=True)
    is_tissue = ((band.pixels - vitreous) / np.maximum(tissue - vitreous, 0.05)).clip(0, 1) - 0.45
    costs = 0.04 * is_tissue.cumsum(-1) - band.brightening(lateral=0.7, axial=1.2)
    return band.to_scan(search(costs[None], stiffness=0.03, max_step=4, coupling=0.05)[0], smoothing=1)


def find_inner_surfaces(pixels: np.ndarray, ilm: np.ndarray, ellipsoid: np.ndarray) -> np.ndarray:
    """The five surfaces from RNFL-GCL to OPL-HFL."""
    # The band ends above the external limiting membrane, whose edges would attract the last two surfaces.
    band = Band(pixels, ilm, ilm + 0.84 * (ellipsoid - ilm), rows=57, pool=2)
    depth = np.linspace(0, 0.84, 57)
    pit = _pit(ellipsoid - ilm)[:, :: band.pool, None]
    usual = _per_surface(USUAL_DEPTHS) * (1 - pit) + _per_surface(FOVEAL_DEPTHS) * pit
    rise = band.brightening(lateral=1, axial=1.6)
    # What is left of the ILM's strong edge must not pass for the faint GCL-IPL.
    rise = np.minimum(rise, 0.3 * depth)
    costs = _per_surface(DARKENS) * rise + _per_surface(np.array([0.6, 0.6, 1.2, 1.5, 1.5])) * (depth - usual) ** 2
    gaps = [(1, 20), (1, 16), (1, 14), (1, 14)]
    nerve_fibres, *_, plexiform = band.to_scan(
        search(costs, stiffness=0.015, max_step=3, coupling=0.02, gaps=gaps), smoothing=1.5
    )

    # The three faint surfaces keep their proportions between the two clear ones far better than in the whole retina.
    band = Band(pixels, nerve_fibres, plexiform, rows=33, pool=2)
    costs = _per_surface(DARKENS[1:4]) * band.brightening(lateral=1.5, axial=1.5)
    costs += _per_surface(np.array([3, 1.5, 1.5])) * (np.linspace(0, 1, 33) - _per_surface(MIDDLE_DEPTHS)) ** 2
    rows = search(costs, stiffness=0.02, max_step=1, coupling=0.02, gaps=[(5, 14), (4, 13)])
    return np.stack([nerve_fibres, *band.to_scan(rows, smoothing=2), plexiform])


def _pit(thickness: np.ndarray) -> np.ndarray:
    """0 outside the foveal pit, and 1 where it is so deep that the inner layers have gone."""
    rim = grey_closing(thickness, size=(1, 101), mode="nearest")
    return ((1 - thickness / rim) / 0.42).clip(0, 1) ** 2


def _per_surface(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)[:, None, None, None]
