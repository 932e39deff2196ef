"""The retina's top and thickness, and its layers', in every A-scan."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch

from angus_oct.quantify.classes import NOT_TISSUE
from angus_oct.quantify.frames import frames_of
from angus_oct.quantify.runs import Runs
from angus_oct.surfaces.layers import LAYER_NAMES

_EDGE_ROWS = 1  # a surface that leaves the picture is often drawn just inside it


@dataclass(frozen=True, kw_only=True)
class Retina:
    """En-face maps, in pixels, of the retina from the inner limiting membrane to Bruch's membrane.

    Attributes:
        surfaces: (surface, B-scan, lateral) rows: the top and the bottom, and between them the layers' borders.
    """

    surfaces: np.ndarray
    depth: int

    @classmethod
    def of(cls, frames: np.ndarray, *, layered: bool = False) -> Self:
        """Reduce a mask, or a map of layers in order, of shape (B-scan, axial, lateral)."""
        runs = Runs.of(frames)
        count, places = len(LAYER_NAMES) if layered else 1, runs.ascan
        steps = np.zeros((1 + count, frames.shape[0] * frames.shape[2]), dtype=np.int32)
        first = np.flatnonzero(np.diff(places, prepend=-1))
        steps[0, places[first]] = runs.top[first]
        np.add.at(steps.ravel(), runs.label.clip(1, count) * steps.shape[1] + places, runs.length)
        surfaces = steps.cumsum(axis=0, dtype=np.int32).reshape(1 + count, len(frames), -1)
        return cls(surfaces=surfaces, depth=frames.shape[1])

    @property
    def layered(self) -> bool:
        return len(self.surfaces) > 2

    @property
    def top(self) -> np.ndarray:
        return self.surfaces[0]

    @cached_property
    def height(self) -> np.ndarray:
        return self.bottom - self.top

    @property
    def bottom(self) -> np.ndarray:
        return self.surfaces[-1]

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

    def layer_thickness(self, lesions: Runs, classes: Mapping[str, int]) -> dict[str, np.ndarray]:
        """Each layer's pixels less the lesions that take the place of tissue. NaN where `thickness` is."""
        if not self.layered:
            return {}
        lost = lesions.where(np.isin(lesions.label, [classes[name] for name in classes if name.lower() in NOT_TISSUE]))
        borders = self.surfaces[:, lost.bscan, lost.column].clip(lost.top, lost.top + lost.length)
        unknown = 0 * self.thickness
        layers = zip(LAYER_NAMES, np.diff(self.surfaces, axis=0), np.diff(borders, axis=0), strict=True)
        return {name: np.add(rows - lost.en_face(taken), unknown, dtype=np.float32) for name, rows, taken in layers}


def reduce_retina(mask: torch.Tensor | None, layers: torch.Tensor | None) -> Retina | None:
    """From the layers if they are known, else from the mask. Both are (1, lateral, axial, B-scan)."""
    volume = mask if layers is None else layers
    return None if volume is None else Retina.of(frames_of(volume), layered=layers is not None)
