"""The patch of fundus that a raster of B-scans covers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from angus_oct.io.geometry import FUNDUS_VECTORS
from angus_oct.io.scan import ScanInfo

Point = tuple[float, float]

_GAP_IN_STEPS = 1.5


@dataclass(frozen=True, kw_only=True)
class Field:
    """Where the A-scans of a raster lie. En-face maps are (B-scan, lateral) arrays over it.

    Scan coordinates are millimetres from the B-scans' first edge, and along `positions_mm`. Fundus coordinates are
    millimetres rightwards and upwards from a chosen centre, as the examiner sees the eye.

    Attributes:
        axes: the fundus vectors of the two scan axes, as rows. Unless `oriented`, they only lay out a picture.
    """

    columns: int
    lateral_mm: float
    positions_mm: np.ndarray
    axes: np.ndarray
    oriented: bool

    @classmethod
    def of(cls, info: ScanInfo, *, columns: int, bscans: int) -> Self | None:
        """The scan's field, or None unless its B-scans are parallel and known distances apart."""
        lateral_mm, _, step_mm = info.spacing_mm
        if not is_stack(info, bscans=bscans) or not lateral_mm:
            return None
        if info.positions_mm:
            positions = np.array(info.positions_mm, dtype=float)
        elif step_mm:
            positions = step_mm * np.arange(bscans)
        else:
            return None
        sides = (info.lateral_direction, info.bscan_direction)
        axes = np.array([FUNDUS_VECTORS[side] if side else (0, 0) for side in sides])
        oriented = bool(np.linalg.det(axes))
        axes = (axes if oriented else np.eye(2, dtype=int)) * (1, -1)  # a picture's rows run downwards
        return cls(columns=columns, lateral_mm=lateral_mm, positions_mm=positions, axes=axes, oriented=oriented)

    @property
    def width_mm(self) -> float:
        return self.columns * self.lateral_mm

    @property
    def columns_mm(self) -> np.ndarray:
        return (np.arange(self.columns) + 0.5) * self.lateral_mm

    @property
    def step_mm(self) -> float:
        """The usual distance between B-scans, whatever gaps there are."""
        return float(np.quantile(np.diff(self.positions_mm), 0.5, method="lower"))

    @property
    def edges_mm(self) -> np.ndarray:
        """The borders of the slabs that the B-scans stand for: each reaches halfway to its neighbours."""
        positions, half_step = self.positions_mm, self.step_mm / 2
        return np.r_[positions[0] - half_step, (positions[:-1] + positions[1:]) / 2, positions[-1] + half_step]

    @property
    def centre_mm(self) -> Point:
        return self.width_mm / 2, float(self.positions_mm[0] + self.positions_mm[-1]) / 2

    @property
    def gaps(self) -> np.ndarray:
        """For each two neighbouring B-scans, whether one or more are missing between them."""
        return np.diff(self.positions_mm) > _GAP_IN_STEPS * self.step_mm

    def nearest_bscans(self, across: np.ndarray) -> np.ndarray:
        """The index of the B-scan that stands for each of these places, or -1 in a gap and outside the field."""
        nearest = np.searchsorted(self.edges_mm[1:-1], across)
        far = np.abs(across - self.positions_mm[nearest]) > self.step_mm / 2
        return np.where(self._open(across) & far, -1, nearest)

    def integrate(self, values: np.ndarray) -> float:
        """The integral of an en-face map over the whole field, in its unit × mm²."""
        return float(values.sum(axis=1, dtype=float) @ np.diff(self.edges_mm)) * self.lateral_mm

    def to_fundus(self, lateral: np.ndarray, across: np.ndarray, *, centre: Point) -> tuple[np.ndarray, np.ndarray]:
        along, over = lateral - centre[0], across - centre[1]
        return along * self.axes[0, 0] + over * self.axes[1, 0], along * self.axes[0, 1] + over * self.axes[1, 1]

    def bounds(self, *, centre: Point) -> np.ndarray:
        """The field in fundus coordinates: ((left, bottom), (right, top))."""
        corners = self.to_fundus(np.array([0, self.width_mm]), self.edges_mm[[0, -1]], centre=centre)
        return np.sort(np.stack(corners, axis=1), axis=0)

    def sample(self, values: np.ndarray, *, lateral: np.ndarray, across: np.ndarray) -> np.ndarray:
        """An en-face map at these scan coordinates, linear between A-scans and NaN outside the field."""
        sampled = _interpolate_rows(values.T, self.columns_mm, lateral)
        sampled = _interpolate_rows(sampled.T, self.positions_mm, across)
        sampled[(across < self.edges_mm[0]) | (across > self.edges_mm[-1])] = np.nan
        sampled[:, (lateral < 0) | (lateral > self.width_mm)] = np.nan
        return sampled

    def picture(self, values: np.ndarray, *, right: np.ndarray, up: np.ndarray, centre: Point) -> np.ndarray:
        """An en-face map on a square of fundus coordinates: a row for each `up`, a column for each `right`.

        What was not scanned is NaN, between B-scans too.
        """
        lateral, across = self.axes @ np.stack([right, up]) + np.array(centre)[:, None]
        scanned = self.nearest_bscans(across)
        sampled = self.sample(
            values, lateral=lateral, across=np.where(self._open(across), self.positions_mm[scanned], across)
        )
        sampled[scanned < 0] = np.nan
        return sampled if self.axes[0, 0] else sampled.T

    def _open(self, across: np.ndarray) -> np.ndarray:
        """Whether each place lacks a near B-scan on one of its sides."""
        return np.r_[True, self.gaps, True][np.searchsorted(self.positions_mm, across)]


def is_stack(info: ScanInfo, *, bscans: int) -> bool:
    """Whether neighbouring B-scans are neighbours in the eye."""
    return bscans > 1 and info.pattern in ("raster", None)


def _interpolate_rows(values: np.ndarray, positions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    index = np.interp(wanted, positions, np.arange(len(positions)))
    share = (index % 1).astype(np.result_type(values, np.float32))[:, None]
    return values[np.floor(index).astype(int)] * (1 - share) + values[np.ceil(index).astype(int)] * share
