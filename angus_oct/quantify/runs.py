"""A label map as its runs down each A-scan. They take one pass to find, and all that follows is cheap."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from angus_oct.quantify.frames import bounding_box


@dataclass(frozen=True, kw_only=True)
class Runs:
    """Stretches of one non-zero label, in the order of B-scans, then of columns, then of rows.

    Attributes:
        shape: the label map's B-scans, rows and columns.
    """

    shape: tuple[int, ...]
    bscan: np.ndarray
    column: np.ndarray
    top: np.ndarray
    length: np.ndarray
    label: np.ndarray

    @classmethod
    def of(cls, frames: np.ndarray) -> Self:
        """From a (B-scan, axial, lateral) map."""
        found = [np.empty((4, 0), dtype=np.int32)]
        for index, frame in enumerate(frames):
            if box := bounding_box(frame):
                rows, columns = frame[box].shape
                padded = np.zeros((rows + 2, columns), dtype=frame.dtype)
                padded[1:-1] = frame[box]
                places = np.flatnonzero(padded[1:] != padded[:-1]).astype(np.int32)
                row, column = np.divmod(places, columns)
                order = column.astype(np.min_scalar_type(columns)).argsort(kind="stable")
                fields = np.full_like(row, index), column + box[1].start, row + box[0].start, padded[1:].take(places)
                found.append(np.array(fields, dtype=np.int32).take(order, axis=1))
        bscan, column, top, label = np.concatenate(found, axis=1)
        length = np.diff(top, append=top[-1:])  # a column's last edge leads to 0, and is dropped
        edges = cls(shape=frames.shape, bscan=bscan, column=column, top=top, length=length, label=label)
        return edges.where(label != 0)

    def where(self, chosen: np.ndarray) -> Self:
        indices, fields = np.flatnonzero(chosen), ("bscan", "column", "top", "length", "label")
        return replace(self, **{name: getattr(self, name).take(indices) for name in fields})

    @property
    def ascan(self) -> np.ndarray:
        """Each run's place in a flattened en-face map."""
        return self.bscan * self.shape[2] + self.column

    def en_face(self, values: np.ndarray) -> np.ndarray:
        """The map of each A-scan's sum over its runs, given a whole number for each."""
        bscans, _, columns = self.shape
        return np.bincount(self.ascan, values, minlength=bscans * columns).astype(np.int32).reshape(bscans, columns)

    def heights(self, classes: Mapping[str, int]) -> dict[str, np.ndarray]:
        """For each class, the en-face map of its pixels per A-scan."""
        parts = {name: self.where(self.label == label) for name, label in classes.items()}
        return {name: part.en_face(part.length) for name, part in parts.items()}
