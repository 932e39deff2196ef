"""How eyes, dates and numbers are written. Every output takes that from here."""

from collections.abc import Callable, Mapping
from typing import Any

from angus_oct.quantify.classes import ClassStyle, class_styles
from angus_oct.quantify.record import labels_of

RESEARCH_USE = "Research use only"
UNKNOWN = "–"
RETINA_COLOUR = "#e4ee6b"


def styles_of(measurements: Mapping[str, Any]) -> list[ClassStyle]:
    return class_styles(labels_of(measurements))


def eye_name(laterality: str | None) -> str:
    return {"R": "Right eye (OD)", "L": "Left eye (OS)"}.get(laterality or "", "Eye unknown")


def date_and_time(acquired: str | None) -> str | None:
    return acquired[: len("2000-01-01T00:00")].replace("T", " ") if acquired else None


def number(value: float | None, *, digits: int = 0) -> str:
    """A figure for reading. One that is too small to show is never written as nothing."""
    if value is None:
        return UNKNOWN
    if 0 < value < 0.5 * 10**-digits:
        return f"<{10**-digits:.{digits}f}"
    return f"{value:,.{digits if value else 0}f}".replace(",", "\u202f")


def nanolitres(value: float | None) -> str:
    return number(value, digits=1 if (value or 0) < 99.95 else 0)


def signed(change: float | None, write: Callable[[float | None], str]) -> str:
    if change is None:
        return UNKNOWN
    size = write(abs(change))
    return "0" if not change or size.startswith("<") else f"{'+' if change > 0 else '−'}{size}"
