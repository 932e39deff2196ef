"""The retina's top and thickness in every A-scan."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from angus_oct.quantify.frames import bounding_box

_EDGE_ROWS = 1  # a surface that leaves the picture is often drawn just inside it


@dataclass(frozen=True, kw_only=True)
class Retina:
    """En-face maps, in pixels, of a mask from the inner limiting membrane to Bruch's membrane."""

    top: np.ndarray
    height: np.ndarray
    depth: int

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        """Reduce a 0/1 mask of shape (B-scan, axial, lateral)."""
        top, height = np.zeros((2, mask.shape[0], mask.shape[2]), dtype=np.int32)
        for index, frame in enumerate(mask):
            if box := bounding_box(frame):
                top[index, box[1]] = box[0].start + frame[box].argmax(axis=0)
                height[index, box[1]] = frame[box].sum(axis=0, dtype=np.uint16)
        return cls(top=top, height=height, depth=mask.shape[1])

    @property
    def bottom(self) -> np.ndarray:
        return self.top + self.height

    @property
    def found(self) -> np.ndarray:
        return self.height > 0

    @property
    def cropped(self) -> np.ndarray:
        """Where the retina runs out of the picture, so that its thickness is unknown."""
        return self.found & ((self.top <= _EDGE_ROWS) | (self.bottom >= self.depth - _EDGE_ROWS))

    @property
    def thickness(self) -> np.ndarray:
        """The height in pixels, NaN where it cannot be known."""
        return np.where(self.found & ~self.cropped, self.height, np.nan)
