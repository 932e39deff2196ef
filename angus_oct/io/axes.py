"""The order of a volume's axes, where its header leaves no doubt about it."""

import numpy as np

from angus_oct.io.scan import Spacing
from angus_oct.io.spacing import UNSET
from angus_oct.io.view import Shape, View

CLEARLY_COARSER = 1.5


def view_from_spacing(shape: Shape, spacing: Spacing) -> View | None:
    """B-scans lie along the axis that is both the shortest and clearly the coarsest; depth is sampled most finely.

    `None` if that is the third axis, as usual, or if nothing tells.
    """
    if min(shape[:2]) >= shape[2]:
        return None
    across = int(np.argmin(shape))
    first, second = (axis for axis in range(3) if axis != across)
    if shape[across] > 1 and any(mm in (None, 0, UNSET) for mm in spacing):
        return None
    mm = [size or UNSET for size in spacing]
    if shape[across] > 1 and mm[across] < CLEARLY_COARSER * max(mm[first], mm[second]):
        return None
    lateral, axial = (second, first) if mm[second] > mm[first] else (first, second)
    return View(stored_shape=shape, axes=(lateral, axial, across))
