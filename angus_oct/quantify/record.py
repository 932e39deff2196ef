"""What measurements.json holds, and reading it back."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

from angus_oct.errors import InputError
from angus_oct.io.scan import Direction, Laterality, Pattern, ScanInfo
from angus_oct.quantify.field import Field
from angus_oct.quantify.figures import QUANTITIES, ClassFigures, LayerFigures, RetinaFigures

FORMAT_VERSION = 1  # keys may be added without a new version


class ScanFacts(TypedDict):
    """What is kept of a `ScanInfo`. The source's path is not: folders are often named after patients."""

    name: str
    laterality: Laterality | None
    acquired: str | None
    device: str | None
    patient_key: str | None
    pattern: Pattern | None
    region: Literal["macula", "disc"] | None
    spacing_mm: list[Any]
    lateral_direction: Direction | None
    bscan_direction: Direction | None
    positions_mm: list[float] | None
    overridden: list[str]


class Remarks(TypedDict, total=False):
    """What the pixels cannot tell: whose scan it is in a study, and how far its labels are trusted."""

    patient: str | None
    visit: str | None
    review_score: float | None
    review_reasons: list[str]
    corrected: bool
    reviewed: bool


class Placement(TypedDict):
    centre: str
    requested: str
    centre_mm: list[float]
    quadrants: bool


class Measurements(ScanFacts, Remarks, RetinaFigures, LayerFigures):
    """The contents of measurements.json. docs/measurements.md describes every key."""

    format_version: int
    software: str
    model: str | None
    shape: list[int]
    grid: Placement | None
    classes: dict[str, ClassFigures]
    warnings: list[str]


def with_defaults(measurements: Mapping[str, Any]) -> Measurements:
    """The measurements, and "nothing known" for the remarks and figures that they lack."""
    unknown = dict.fromkeys([*Remarks.__annotations__, *QUANTITIES["retina"], *QUANTITIES["layer"]])
    defaults = unknown | {"overridden": [], "review_reasons": [], "corrected": False, "reviewed": False}
    return cast(Measurements, {**measurements, **{key: defaults[key] for key in defaults if key not in measurements}})


def read_measurements(path: str | Path) -> Measurements:
    try:
        stored = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from error
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, and this program reads version {FORMAT_VERSION}.")
    measurements = with_defaults(stored)
    if missing := sorted(Measurements.__required_keys__ - measurements.keys()):
        raise InputError(f"The measurements in {path} lack '{missing[0]}': `angus segment` did not write them.")
    return measurements


def scan_facts(info: ScanInfo) -> dict[str, Any]:
    facts = {key: getattr(info, key) for key in ScanFacts.__annotations__}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in facts.items()}


def scan_info(measurements: Mapping[str, Any]) -> ScanInfo:
    """What stored measurements say about their scan."""
    fields: dict[str, Any] = {key: measurements[key] for key in ScanFacts.__annotations__ if key in measurements}
    fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
    return ScanInfo(**fields)


def field_of(measurements: Mapping[str, Any]) -> Field | None:
    """The field of a measured scan, or None if the scan has no volumes."""
    info, (columns, _, bscans) = scan_info(measurements), measurements["shape"]
    return Field.of(info, columns=columns, bscans=bscans) if info.spacing_mm[1] else None


def labels_of(measurements: Mapping[str, Any]) -> dict[str, int]:
    """The label of each class, by name."""
    return {name: figures["label"] for name, figures in measurements["classes"].items()}
