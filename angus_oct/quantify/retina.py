"""The retina's top and thickness, and its layers', in every A-scan."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch

from angus_oct.quantify.classes import NOT_TISSUE
from angus_oct.quantify.frames import bounding_box, frames_of
from angus_oct.surfaces.layers import LAYER_NAMES

_EDGE_ROWS = 1  # a surface that leaves the picture is often drawn just inside it


@dataclass(frozen=True, kw_only=True)
class Retina:
    """En-face maps, in pixels, of a mask from the inner limiting membrane to Bruch's membrane.

    Attributes:
        layers: (layer, B-scan, lateral): each layer's height. There are none if only the mask is known.
        tissue: the same without the lesions that take the place of tissue.
    """

    top: np.ndarray
    height: np.ndarray
    depth: int
    layers: np.ndarray
    tissue: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        """Reduce a mask of shape (B-scan, axial, lateral), which is 0 outside the retina."""
        top, height = np.zeros((2, mask.shape[0], mask.shape[2]), dtype=np.int32)
        for index, frame in enumerate(mask):
            if box := bounding_box(frame):
                inside = frame[box] > 0
                top[index, box[1]] = box[0].start + inside.argmax(axis=0)
                height[index, box[1]] = inside.sum(axis=0, dtype=np.uint16)
        no_layers = np.empty((0, *top.shape), dtype=np.int32)
        return cls(top=top, height=height, depth=mask.shape[1], layers=no_layers, tissue=no_layers)

    @classmethod
    def of_layers(cls, layers: np.ndarray, *, labels: np.ndarray, classes: Mapping[str, int]) -> Self:
        """Reduce a layer map, given the lesions in it. Both are (B-scan, axial, lateral)."""
        whole, displacing = cls.of(layers), [label for name, label in classes.items() if name.lower() in NOT_TISSUE]
        heights, lost = np.zeros((2, len(LAYER_NAMES), *whole.top.shape), dtype=np.int32)
        for index, (frame, lesions) in enumerate(zip(layers, labels, strict=True)):
            if box := bounding_box(frame):
                heights[:, index, box[1]] = _layer_heights(frame[box])
            if box := bounding_box(lesions):
                lost[:, index, box[1]] = _layer_heights(frame[box] * np.isin(lesions[box], displacing, kind="sort"))
        return cls(top=whole.top, height=whole.height, depth=whole.depth, layers=heights, tissue=heights - lost)

    @classmethod
    def of_volumes(
        cls, retina: torch.Tensor | None, layers: torch.Tensor | None, *, labels: np.ndarray, classes: Mapping[str, int]
    ) -> Self | None:
        """From the layers if they are known, else from the mask. These two are (1, lateral, axial, B-scan)."""
        if layers is not None:
            return cls.of_layers(frames_of(layers), labels=labels, classes=classes)
        return None if retina is None else cls.of(frames_of(retina))

    @property
    def bottom(self) -> np.ndarray:
        return self.top + self.height

    @property
    def found(self) -> np.ndarray:
        return self.height > 0

    @cached_property
    def cropped(self) -> np.ndarray:
        """Where the retina runs out of the picture, so that its thickness is unknown."""
        return self.found & ((self.top <= _EDGE_ROWS) | (self.bottom >= self.depth - _EDGE_ROWS))

    @property
    def thickness(self) -> np.ndarray:
        """The height in pixels, NaN where it cannot be known."""
        return np.where(self.found & ~self.cropped, self.height, np.nan)

    @property
    def layer_thickness(self) -> dict[str, np.ndarray]:
        """Each layer's tissue in pixels, NaN where the retina's thickness is."""
        return dict(zip(LAYER_NAMES, np.where(self.found & ~self.cropped, self.tissue, np.nan), strict=False))


def _layer_heights(frame: np.ndarray) -> list[np.ndarray]:
    frame = np.ascontiguousarray(frame)
    return [(frame == label).sum(axis=0, dtype=np.uint16) for label in range(1, len(LAYER_NAMES) + 1)]
