"""Checks of constructor arguments, so that a bad config fails when it is parsed."""

import math
from collections.abc import Sequence


def within(name: str, value: float, low: float, high: float = math.inf) -> float:
    if not low <= value <= high:
        raise ValueError(f"{name} must lie between {low} and {high}, not {value!r}")
    return value


def whole(name: str, value: int, low: int, high: float = math.inf) -> int:
    if not isinstance(value, int):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    return int(within(name, value, low, high))


def positive_pair(name: str, value: Sequence[float]) -> tuple[float, float]:
    if not isinstance(value, Sequence) or len(value) != 2 or min(value) <= 0:
        raise ValueError(f"{name} must be two positive numbers, not {value!r}")
    return value[0], value[1]
