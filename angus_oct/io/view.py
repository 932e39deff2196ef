"""How a scan is turned and cut out of the array that its file stores, and how results get back into that array."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

Shape = tuple[int, int, int]


@dataclass(frozen=True, kw_only=True)
class View:
    """Three steps, in the order of the attributes. Arrays are passed as files store them, the last axis fastest.

    Attributes:
        stored_shape: the size of the file's array, the fastest axis first.
        axes: which of those axes are the lateral, the axial and the B-scan axis.
        window: the left, top, right and bottom edge of the B-scan in its picture. `None` is the whole picture.
        upside_down: the indices of the B-scans whose rows are stored from the choroid to the vitreous.
    """

    stored_shape: Shape
    axes: tuple[int, int, int] = (0, 1, 2)
    window: tuple[int, int, int, int] | None = None
    upside_down: tuple[int, ...] = ()

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        tuples: dict[str, Any] = {key: tuple(value) for key, value in fields.items() if value is not None}
        return cls(**tuples)

    @property
    def shape(self) -> Shape:
        """The scan's size: lateral, axial, B-scans."""
        left, top, right, bottom = self._edges
        return right - left, bottom - top, self.stored_shape[self.axes[2]]

    @property
    def is_plain(self) -> bool:
        return self.axes == (0, 1, 2) and self.shape == self.stored_shape and not self.upside_down

    @property
    def matrix(self) -> np.ndarray:
        """From the scan's indices to the file's. Single B-scans that are upside down are beyond a matrix."""
        left, top, _, bottom = self._edges
        flipped = len(self.upside_down) == self.shape[2]
        matrix = np.diag([1.0, -1 if flipped else 1, 1, 1])
        matrix[:2, 3] = left, bottom - 1 if flipped else top
        return matrix[[*np.argsort(self.axes), 3]]

    def take(self, stored: np.ndarray) -> np.ndarray:
        """The scan, or its mask, as (B-scan, axial, lateral)."""
        return stored if self.is_plain else np.ascontiguousarray(self._flip(self._part(stored)))

    def put_back(self, pixels: np.ndarray) -> np.ndarray:
        """The inverse of `take`, with zeros around the window."""
        if self.is_plain:
            return pixels
        stored = np.zeros(self.stored_shape[::-1], pixels.dtype)
        self._part(stored)[:] = self._flip(pixels)
        return stored

    @property
    def _edges(self) -> tuple[int, int, int, int]:
        return self.window or (0, 0, self.stored_shape[self.axes[0]], self.stored_shape[self.axes[1]])

    def _part(self, stored: np.ndarray) -> np.ndarray:
        left, top, right, bottom = self._edges
        return stored.T.transpose(self.axes).T[:, top:bottom, left:right]

    def _flip(self, pixels: np.ndarray) -> np.ndarray:
        if not self.upside_down:
            return pixels
        flipped, indices = pixels.copy(), list(self.upside_down)
        flipped[indices] = pixels[indices, ::-1]
        return flipped
