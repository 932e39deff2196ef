"""How eyes, dates and numbers are written. Every output takes that from here."""

from collections.abc import Mapping
from typing import Any

from angus_oct.quantify.classes import ANOMALY, ClassStyle, class_styles
from angus_oct.quantify.figures import NL, UM, Unit
from angus_oct.quantify.record import labels_of

RESEARCH_USE = "Research use only"
UNKNOWN = "–"
RETINA_COLOUR = "#e4ee6b"


def styles_of(measurements: Mapping[str, Any]) -> list[ClassStyle]:
    return class_styles(labels_of(measurements))


def opacity(style: ClassStyle) -> float:
    """Of a class's fill on a B-scan. Anomalies cover much, and matter least."""
    return 0.18 if style.name == ANOMALY else 0.37


def eye_name(laterality: str | None) -> str:
    return {"R": "Right eye (OD)", "L": "Left eye (OS)"}.get(laterality or "", "Eye unknown")


def date_and_time(acquired: str | None) -> str:
    return acquired[: len("2000-01-01T00:00")].replace("T", " ") if acquired else "Date unknown"


def visit_label(scan: Mapping[str, Any]) -> dict[str, Any]:
    """A visit as templates/trend.js takes it: a short name, and its time if that is known."""
    acquired = scan.get("acquired")
    return {"label": scan.get("visit") or (acquired or "")[: len("2000-01-01")] or scan["name"], "time": acquired}


def number(value: float | None, *, digits: int = 0) -> str:
    """A figure for reading. One that is too small to show is never written as nothing."""
    if value is None:
        return UNKNOWN
    if 0 < value < 0.5 * 10**-digits:
        return f"<{10**-digits:.{digits}f}"
    return f"{value:,.{digits if value else 0}f}".replace(",", "\u202f")


def written(value: float | None, unit: Unit) -> str:
    """A figure with as many digits as its unit deserves on a page."""
    return number(value, digits=_digits(value or 0, unit))


def written_change(before: float | None, after: float | None, unit: Unit) -> str:
    """The difference of the two figures as they are written, so that the three agree."""
    if before is None or after is None:
        return UNKNOWN
    digits = [_digits(value, unit) for value in (before, after)]
    change = round(round(after, digits[1]) - round(before, digits[0]), max(digits))
    size = number(abs(change), digits=min(digits) if change == round(change, min(digits)) else max(digits))
    return f"{'+' if change > 0 else '−'}{size}" if change else "0"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{number(count)} {noun if count == 1 else plural or f'{noun}s'}"


def _digits(value: float, unit: Unit) -> int:
    return int(value < 99.95) if unit == NL else 0 if unit == UM else min(unit.digits, 3)
