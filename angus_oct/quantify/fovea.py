"""Finding the fovea.

Oedema and detachments can turn the pit into a dome, but the bright inner layers still end at the fovea. So two hollows
count as evidence: one in the thickness of the retina without its lesions, and one in the brightness under its surface.
"""

from itertools import pairwise

import numpy as np

from angus_oct.quantify.field import Field, Point
from angus_oct.quantify.frames import band_mean
from angus_oct.quantify.retina import Retina

SEARCH_RADIUS_MM = 2.5
MIN_BELIEF = 1.0  # a healthy fovea in the scan's centre scores about 3

_PIXEL_MM = 0.04
_INNER_BANDS_MM = (0.015, 0.04, 0.068, 0.095)
_BRIGHTEST = 1.1  # so that a vessel, an exudate or raised photoreceptors in one band do not outshine the others
_VITREOUS_MM = (-0.09, -0.03)
_USUAL_PIT_MM = 0.07
_USUAL_DARKNESS = 0.15
_DOME_EVIDENCE = -0.3
_DOUBT_PER_MM2 = 0.15  # most patients fixate
_DIRECTIONS = 12
_FLOOR_RADIUS_MM = 0.6
_FLOOR_SHARE = 0.5


def find_fovea(
    field: Field, retina: Retina, *, lesions: np.ndarray, image: np.ndarray | None, axial_mm: float
) -> Point | None:
    """The fovea in scan coordinates, or None if nothing looks like one.

    Args:
        lesions: the en-face map of lesion pixels per A-scan.
        image: the (B-scan, axial, lateral) pixels. Without them only a pit can be found.
    """
    from scipy.ndimage import uniform_filter1d

    known = np.isfinite(retina.thickness)
    if not known.any():
        return None
    lateral, across = _tile(0, field.width_mm), _tile(*field.edges_mm[[0, -1]])

    def on_square_pixels(values: np.ndarray) -> np.ndarray:
        filled = np.where(known, values, np.median(values[known]))
        binned = uniform_filter1d(filled, round(_PIXEL_MM / field.lateral_mm) | 1, axis=1)
        return field.sample(binned, lateral=lateral, across=across)

    pits = _hollows(on_square_pixels((retina.height - lesions) * axial_mm), blur_mm=0.25, rim_mm=1.0)
    # Damped, since atrophy and large cysts make deeper pits than a fovea, and a dome says little against one.
    evidence = np.arcsinh(pits / _USUAL_PIT_MM).clip(min=_DOME_EVIDENCE)
    if image is None:
        evidence *= 2
    else:
        brightness = on_square_pixels(_inner_brightness(image, retina, axial_mm=axial_mm))
        evidence += _hollows(brightness, blur_mm=0.16, rim_mm=0.7) / _USUAL_DARKNESS
    distance = np.hypot(lateral - field.centre_mm[0], across[:, None] - field.centre_mm[1])
    belief = np.where(distance < SEARCH_RADIUS_MM, evidence - _DOUBT_PER_MM2 * distance**2, -np.inf)
    row, column = np.unravel_index(belief.argmax(), belief.shape)
    if belief[row, column] < MIN_BELIEF:
        return None

    # The middle of the hollow's floor is steadier than its deepest point, which one cyst can shift.
    near = np.hypot(lateral - lateral[column], across[:, None] - across[row]) < _FLOOR_RADIUS_MM
    floor = near * np.maximum(evidence - _FLOOR_SHARE * evidence[row, column], 0)
    x, y = np.average(lateral, weights=floor.sum(axis=0)), np.average(across, weights=floor.sum(axis=1))
    return round(float(x), 3), round(float(y), 3)


def _tile(start: float, stop: float) -> np.ndarray:
    """The centres of the pixels that fit between two edges."""
    count = max(int((stop - start) / _PIXEL_MM), 1)
    return (start + stop) / 2 + (np.arange(count) - (count - 1) / 2) * _PIXEL_MM


def _inner_brightness(image: np.ndarray, retina: Retina, *, axial_mm: float) -> np.ndarray:
    """From 0 for the vitreous to 1 for a B-scan's usual inner retina, whatever its gain and polarity."""

    def band(limits_mm: tuple[float, float]) -> np.ndarray:
        first, last = (round(mm / axial_mm) for mm in limits_mm)
        return band_mean(image, retina.top, first=first, last=last)

    vitreous = np.median(band(_VITREOUS_MM), axis=1, keepdims=True)
    bands = np.array([band(limits) - vitreous for limits in pairwise(_INNER_BANDS_MM)])
    usual = np.median(bands, axis=2, keepdims=True)
    relative = np.nan_to_num(np.divide(bands, usual, out=np.ones_like(bands), where=usual != 0), nan=1)
    return relative.clip(0, _BRIGHTEST).mean(axis=0)


def _hollows(values: np.ndarray, *, blur_mm: float, rim_mm: float) -> np.ndarray:
    """How far each point lies below three quarters of a circle around it. A slope or a furrow scores nothing."""
    from scipy.ndimage import gaussian_filter

    blurred = gaussian_filter(values.astype(np.float32), blur_mm / _PIXEL_MM, mode="nearest")
    reach = round(rim_mm / _PIXEL_MM)
    padded = np.pad(blurred, reach, mode="edge")
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    offsets = (reach * (1 + np.array([np.sin(angles), np.cos(angles)]))).round().astype(int).T
    rim = np.stack([padded[row : row + len(values), column : column + values.shape[1]] for row, column in offsets], -1)
    return np.sort(rim)[..., _DIRECTIONS // 4] - blurred
