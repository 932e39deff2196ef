"""A figure's course over visits, laid out as a small chart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

_LEFT, _RIGHT, _TOP, _FLOOR = 16, 164, 20, 100  # within the 180 × 120 units of the template's drawing
_LABEL_WIDTH = 26


@dataclass(frozen=True, kw_only=True)
class Series:
    title: str
    unit: str
    colour: str | None
    values: list[float | None]
    write: Callable[[float | None], str]

    @property
    def change(self) -> float | None:
        first, last = self.values[0], self.values[-1]
        return None if first is None or last is None else last - first


@dataclass(frozen=True, kw_only=True)
class Mark:
    x: float
    y: float
    visit: int
    text: str | None


class Trend:
    """Marks above a floor at zero, spaced by time, or evenly if the visits have no times or all the same one."""

    floor = _FLOOR

    def __init__(self, series: Series, *, times: Sequence[float] | None) -> None:
        self.series = series
        moments = np.array(times) if times and np.ptp(times) else np.arange(len(series.values))
        xs = np.interp(moments, moments[[0, -1]], [_LEFT, _RIGHT]).round(1)
        highest = max(value or 0 for value in series.values) or 1
        self.marks: list[Mark] = []
        labelled = -np.inf
        for visit, (x, value) in enumerate(zip(xs, series.values, strict=True), 1):
            if value is not None:
                has_room = visit == len(xs) or min(x - labelled, _RIGHT - x) >= _LABEL_WIDTH
                labelled = x if has_room else labelled
                y = round(_FLOOR - (_FLOOR - _TOP) * value / highest, 1)
                self.marks.append(Mark(x=x, y=y, visit=visit, text=series.write(value) if has_room else None))
