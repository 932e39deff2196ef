"""What the pages' B-scan viewer is given. templates/pane.js unpacks and draws it."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from angus_oct.quantify.classes import LAYER_STYLES, ClassStyle
from angus_oct.quantify.retina import Retina
from angus_oct.quantify.runs import Runs
from angus_oct.report.locator import Locator
from angus_oct.report.style import RETINA_COLOUR, opacity


@dataclass(frozen=True, kw_only=True)
class Stack:
    """One scan in the viewer.

    Attributes:
        steps: the B-scan that it shows at each of the viewer's steps, or -1.
        pictures: the addresses of all its B-scans, if they are known.
        place: its left, top, width and height as shares of the viewer's window. A negative width mirrors it.
    """

    title: str
    steps: Sequence[int]
    pictures: Sequence[str] | None
    lesions: Runs
    labels: Mapping[str, int]
    retina: Retina | None
    place: tuple[float, ...] = (0, 0, 1, 1)

    @property
    def shown(self) -> list[int]:
        return sorted(set(self.steps) - {-1})

    def data(self, styles: Sequence[ClassStyle]) -> dict[str, Any]:
        runs = self.lesions.where(np.isin(self.lesions.bscan, self.shown))
        surfaces = self.retina.surfaces[:, self.shown].swapaxes(0, 1) if self.retina else np.empty((0, 0))
        return {
            "shape": self.lesions.shape,
            "place": self.place,
            "steps": list(self.steps),
            "shown": self.shown,
            "labels": [int(self.labels[style.name]) for style in styles],
            "runs": _packed(np.stack([runs.bscan, runs.label, runs.column, runs.top, runs.length])),
            "surfaceCount": surfaces.shape[1],
            "surfaces": _packed(surfaces),
        }


@dataclass(frozen=True, kw_only=True)
class Viewer:
    """One scan, or two of several side by side.

    Attributes:
        aspect: the window's width over its height.
        size_mm: the window's width and height.
        loads: by class, its amount at each step.
    """

    stacks: Sequence[Stack]
    styles: Sequence[ClassStyle]
    first: int
    aspect: float
    size_mm: tuple[float, float] | None
    sides: tuple[str, str] | None
    locator: Locator | None
    loads: Mapping[str, np.ndarray]

    @property
    def count(self) -> int:
        return len(self.stacks[0].steps)

    @property
    def switches(self) -> list[tuple[str, str, str]]:
        """The value, title and colour of each check box."""
        switches = [(str(index), style.title, style.colour) for index, style in enumerate(self.styles)]
        if any(stack.retina for stack in self.stacks):
            switches.append(("retina", "ILM and Bruch’s membrane", RETINA_COLOUR))
        return [*switches, ("layers", "Layers", "#5b6875")] if self.layers else switches

    @property
    def layers(self) -> Sequence[ClassStyle]:
        return LAYER_STYLES if any(stack.retina and stack.retina.layered for stack in self.stacks) else ()

    @property
    def bars(self) -> list[str]:
        """For each class, an SVG path of its share of a stacked bar chart over the steps, 100 units high."""
        loads = np.array([self.loads[style.name] for style in self.styles]).reshape(-1, self.count)
        bars = 100 * loads / (loads.sum(axis=0).max() or 1)
        return [
            "".join(f"M{index + 0.1} {100 - top[index]:.1f}h.8v{bar[index]:.1f}h-.8z" for index in np.flatnonzero(bar))
            for bar, top in zip(bars, bars.cumsum(axis=0), strict=True)
        ]

    @property
    def data(self) -> dict[str, Any]:
        return {
            "stacks": [stack.data(self.styles) for stack in self.stacks],
            "classes": [{"title": one.title, "colour": one.colour, "opacity": opacity(one)} for one in self.styles],
            "layers": [{"title": layer.title, "colour": layer.colour} for layer in self.layers],
            "retinaColour": RETINA_COLOUR,
            "lines": self.locator.lines.round(1).tolist() if self.locator else None,
            "sizeMm": self.size_mm,
            "first": self.first,
        }


def _packed(values: np.ndarray) -> str:
    """As 16-bit differences from each value to the next, which deflate well."""
    differences = np.diff(values.astype("<u2", order="C").ravel(), prepend=np.uint16(0))
    return base64.b64encode(zlib.compress(differences.tobytes(), level=1)).decode()
