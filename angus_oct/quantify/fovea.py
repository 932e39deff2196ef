"""Finding the fovea."""

import numpy as np

from angus_oct.quantify.field import Field, Point
from angus_oct.quantify.retina import Retina

_PIXEL_MM = 0.04


def find_fovea(
    field: Field, retina: Retina, *, lesions: np.ndarray, image: np.ndarray | None, axial_mm: float
) -> Point | None:
    """The fovea in scan coordinates, or None if nothing looks like one."""
    from scipy.ndimage import gaussian_filter

    dry = (retina.thickness - lesions) * axial_mm
    if np.isnan(dry).all():
        return None
    lateral, across = np.arange(0, field.width_mm, _PIXEL_MM), np.arange(*field.edges_mm[[0, -1]], _PIXEL_MM)
    dry = field.sample(np.nan_to_num(dry, nan=np.nanmedian(dry)), lateral=lateral, across=across)
    pit = gaussian_filter(dry, 0.7 / _PIXEL_MM) - gaussian_filter(dry, 0.15 / _PIXEL_MM)
    pit *= np.hypot(lateral - field.centre_mm[0], across[:, None] - field.centre_mm[1]) < 1.5
    row, column = np.unravel_index(pit.argmax(), pit.shape)
    return (float(lateral[column]), float(across[row])) if pit.max() > 0.02 else None
