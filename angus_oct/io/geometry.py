"""The scan pattern, the B-scans' order and the anatomical directions, from where each B-scan lies on the fundus.

Coordinates are those of a fundus picture: in both eyes, x grows towards the patient's left and y towards the feet.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from angus_oct.io.scan import Direction, Pattern, ScanInfo

PARALLEL_DEGREES = 2
MAX_TILT_DEGREES = 10  # admits rasters along the line from the fovea to the disc, about 7° off the horizontal
FUNDUS_VECTORS: dict[Direction, tuple[int, int]] = {"L": (1, 0), "R": (-1, 0), "I": (0, 1), "S": (0, -1)}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How B-scans lie. `order` lists their indices; `distance` is the usual one, and `length` a B-scan's."""

    order: list[int]
    pattern: Pattern | None = None
    distance: float | None = None
    length: float | None = None
    steps: tuple[float, ...] | None = None
    lateral_direction: Direction | None = None
    bscan_direction: Direction | None = None
    warnings: tuple[str, ...] = ()

    def describe(self, info: ScanInfo) -> ScanInfo:
        return replace(
            info, pattern=self.pattern, lateral_direction=self.lateral_direction, bscan_direction=self.bscan_direction
        ).warn(*self.warnings)

    def distance_in_columns(self, columns: int) -> float | None:
        return self.distance / self.length * columns if self.distance and self.length else None


def lay_out(starts: np.ndarray, ends: np.ndarray, *, rounding: float = 0) -> Layout:
    """The layout of straight B-scans, given their (B-scan, 2) start and end points in multiples of `rounding`."""
    order = list(range(len(starts)))
    lengths = np.linalg.norm(ends - starts, axis=1, keepdims=True)
    if not (lengths > 0).all():
        return Layout(order=order)
    along = (ends - starts) / lengths
    if len(order) == 1:
        return Layout(order=order, pattern="line", lateral_direction=_direction(along[0]))
    if _degrees(along @ along[0]).max() > PARALLEL_DEGREES:
        return Layout(order=order, pattern="radial")

    mean = along.mean(axis=0) / np.linalg.norm(along.mean(axis=0))
    across = np.array([mean[1], -mean[0]])
    offsets = (starts + ends) / 2 @ across
    if (np.diff(offsets) <= 0).all():  # a file's own order is kept wherever it is one
        across, offsets = -across, -offsets
    even = np.linspace(offsets[0], offsets[-1], len(offsets))
    layout = stack(even if np.abs(offsets - even).max() < rounding else offsets)
    if layout.pattern != "raster":
        return layout
    tilt = _degrees(np.abs(mean).max())
    tilted = f"The raster is rotated by {tilt:.0f}° against the fundus picture, and its sectors with it."
    return replace(
        layout,
        length=float(lengths.mean()),
        lateral_direction=_direction(mean),
        bscan_direction=_direction(across),
        warnings=(tilted,) if PARALLEL_DEGREES < tilt <= MAX_TILT_DEGREES else (),
    )


def stack(offsets: np.ndarray) -> Layout:
    """The layout of parallel B-scans, given how far each lies from some origin."""
    order = np.argsort(offsets, kind="stable")
    gaps = np.diff(offsets[order])
    if gaps.min() <= 1e-3 * gaps.mean():
        repeated = "Several B-scans lie at one position, so they do not form a volume."
        return Layout(order=list(range(len(offsets))), pattern="line", warnings=(repeated,))
    # Files round their positions, so the mean of the ordinary gaps is more exact than any one of them.
    usual = np.quantile(gaps, 0.5, method="lower")
    distance = float(gaps[np.abs(gaps / usual - 1) < 0.1].mean())
    steps = (offsets[order] - offsets.min()) / distance
    return Layout(order=order.tolist(), pattern="raster", distance=distance, steps=tuple(steps.tolist()))


def numbered_steps(numbers: list[int]) -> tuple[float, ...]:
    """The steps of B-scans that have only rising numbers. 10, 20, 40 lacks one B-scan."""
    stride = math.gcd(*(number - numbers[0] for number in numbers)) or 1
    return tuple((number - numbers[0]) / stride for number in numbers)


def is_even(positions: tuple[float, ...], distance: float) -> bool:
    return bool(np.allclose(np.diff(positions), distance, rtol=0.02, atol=0))


def _direction(unit: np.ndarray) -> Direction | None:
    return next((side for side, axis in FUNDUS_VECTORS.items() if _degrees(unit @ axis) <= MAX_TILT_DEGREES), None)


def _degrees(cosine: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))
