"""The retina's top, and the layers between it and the photoreceptors. Lengths are in rows of 3.9 µm."""

import numpy as np
from scipy.ndimage import grey_closing

from angus_oct.surfaces.band import Band, smooth_columns
from angus_oct.surfaces.graph import search

POOL = 2
# Bright and dark layers alternate. For RNFL-GCL to OPL-HFL: +1 where the deeper layer is the darker one.
DARKENS = (1, -1, 1, -1, 1)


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
    pit = _pit(ellipsoid - ilm)[:, ::POOL, None]
    nerve_fibres = _find_nerve_fibre_bottom(pixels, ilm, ellipsoid, pit)
    nuclear = _find_nuclear_and_plexiform(pixels, nerve_fibres, ellipsoid, pit)
    return np.stack([nerve_fibres, _find_ganglion_bottom(pixels, nerve_fibres, nuclear[0]), *nuclear])


def _find_nerve_fibre_bottom(pixels: np.ndarray, ilm: np.ndarray, ellipsoid: np.ndarray, pit: np.ndarray) -> np.ndarray:
    """RNFL-GCL follows the ILM. The four surfaces under it join the search, so that it cannot take their edges."""
    # The band ends above the external limiting membrane, whose edges would attract the last two.
    depth = np.linspace(0, 0.84, 57)
    band = Band(pixels, ilm, ilm + depth[-1] * (ellipsoid - ilm), rows=len(depth), pool=POOL)
    # What is left of the ILM's strong edge must not pass for the faint GCL-IPL.
    rise = np.minimum(band.brightening(lateral=1, axial=1.4), 0.3 * depth)
    usual = _each(0.1, 0.29, 0.44, 0.57, 0.68) * (1 - pit) + _each(0.03, 0.05, 0.08, 0.12, 0.17) * pit
    # Towards the optic disc, thick nerve fibres push everything down.
    rarity = np.where(depth < usual, 1.2, 0.2 + pit)
    costs = _each(*DARKENS) * rise + rarity * (depth - usual) ** 2
    # Where the nerve fibres are too thin to have a clear edge, only the brightness tells them from the IPL.
    plexiform = np.median(band.pixels[..., (depth > 0.28) & (depth < 0.45)], axis=(1, 2), keepdims=True)
    costs[0] += 0.03 * ((1.25 - band.pixels / plexiform.clip(0.05)).clip(-0.15, 0.25) * (depth > 0.06)).cumsum(-1)
    rows = search(costs, stiffness=0.015, max_step=3, coupling=0.02, gaps=[(1, 20), (1, 16), (1, 14), (1, 14)])
    return band.to_scan(rows[0], smoothing=1.5)


def _find_nuclear_and_plexiform(
    pixels: np.ndarray, nerve_fibres: np.ndarray, ellipsoid: np.ndarray, pit: np.ndarray
) -> np.ndarray:
    """IPL-INL, INL-OPL and OPL-HFL, which follow the photoreceptors and not the foveal pit."""
    height = np.arange(70, 9, -1)
    floor = smooth_columns(ellipsoid, 8)
    band = Band(pixels, floor - height[0], floor - height[-1], rows=len(height), pool=POOL)
    depth = 1 - height / (floor - nerve_fibres).clip(height[-1])[:, ::POOL, None]
    rise = band.brightening(lateral=1.2, axial=1.6).clip(-0.3 * depth.clip(0.1), 0.3 * depth.clip(0))
    usual = _each(0.36, 0.53, 0.65) * (1 - pit) + _each(0.03, 0.06, 0.1) * pit
    costs = _each(*DARKENS[2:]) * rise + 1.2 * (depth.clip(0) - usual) ** 2
    rows = search(costs, stiffness=0.02, max_step=2, coupling=0.02, gaps=[(4, 14), (3, 14)])
    # In the pit the layers keep their least thickness and run out into the vitreous, where this cuts them off.
    return np.maximum(band.to_scan(rows, smoothing=2), nerve_fibres)


def _find_ganglion_bottom(pixels: np.ndarray, nerve_fibres: np.ndarray, nuclear_top: np.ndarray) -> np.ndarray:
    """GCL-IPL is the faintest edge, and stays near the middle between its neighbours unless it is seen elsewhere."""
    depth = np.linspace(0, 1, 21)
    band = Band(pixels, nerve_fibres, nuclear_top, rows=len(depth), pool=POOL)
    costs = (depth - 0.52) ** 2 - band.brightening(lateral=2, axial=2)
    return band.to_scan(search(costs[None], stiffness=0.03, max_step=1, coupling=0.02)[0], smoothing=3)


def _pit(thickness: np.ndarray) -> np.ndarray:
    """0 outside the foveal pit, and 1 where it is so deep that the inner layers have gone."""
    rim = grey_closing(thickness, size=(1, 141), mode="nearest")
    return ((1 - thickness / rim) / 0.42).clip(0, 1) ** 2


def _each(*values: float) -> np.ndarray:
    """One value for each surface of a cost volume."""
    return np.array(values, np.float32)[:, None, None, None]
