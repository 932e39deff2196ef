"""Where a scan's B-scans lie on the fundus."""

from dataclasses import dataclass

import numpy as np

CIRCLE_POINTS = 33


@dataclass(frozen=True, eq=False)
class Fundus:
    """The fundus picture that came with a scan, and the path of each B-scan on it.

    Attributes:
        picture: uint8 (rows, columns[, 3]) as the examiner sees it, or `None` if the file only places the B-scans.
        lines: (B-scan, point, 2), from each B-scan's first A-scan to its last. Points are (x, y) in the picture's
            pixels, or without a picture in any unit, with y growing downwards.
    """

    picture: np.ndarray | None
    lines: np.ndarray


def circles(starts: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The paths of circle scans, which start on the temporal side and go upwards from there."""
    radii = (starts - centres) @ [1, 1j]
    turns = np.exp(-2j * np.pi * np.outer(np.sign(radii.real), np.linspace(0, 1, CIRCLE_POINTS)))
    points = radii[:, None] * turns
    return centres[:, None] + np.stack([points.real, points.imag], axis=-1)
