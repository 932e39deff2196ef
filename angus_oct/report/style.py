"""The names and colours of the classes, and how numbers are written. Every output takes them from here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from angus_oct.quantify.lesions import ANOMALY

RESEARCH_USE = "Research use only"
UNKNOWN = "–"
RETINA_COLOUR = "#e4ee6b"

_KNOWN_CLASSES = {
    "irf": ("Intraretinal fluid", "#1f8fff"),
    "irc": ("Intraretinal cysts", "#1f8fff"),
    "fluid": ("Fluid", "#1f8fff"),
    "srf": ("Subretinal fluid", "#f59f00"),
    "ped": ("Pigment epithelial detachment", "#e8488a"),
    "shrm": ("Subretinal hyperreflective material", "#9a6bff"),
    "hrf": ("Hyperreflective foci", "#f0502a"),
    "pseudodrusen": ("Pseudodrusen", "#b08948"),
    ANOMALY: ("Other anomaly", "#12b886"),
}
_OTHER_COLOURS = ("#00b8d9", "#ff7a45", "#b45cff", "#8bc400", "#ff5cc8", "#6680ff", "#c9a400", "#d9534f")


@dataclass(frozen=True, kw_only=True)
class ClassStyle:
    name: str
    label: int
    title: str
    colour: str


def class_styles(measurements: Mapping[str, Any]) -> list[ClassStyle]:
    styles = []
    for name, figures in measurements["classes"].items():
        other = name, _OTHER_COLOURS[(figures["label"] - 1) % len(_OTHER_COLOURS)]
        title, colour = _KNOWN_CLASSES.get(name.lower(), other)
        if name == ANOMALY and len(measurements["classes"]) == 1:
            title = "Anomaly"
        styles.append(ClassStyle(name=name, label=figures["label"], title=title, colour=colour))
    return styles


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
