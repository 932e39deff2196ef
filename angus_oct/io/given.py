"""Joins what a scan's header says with its row in a study list, and then with the options of the whole run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.header import Header
from angus_oct.io.naming import eye_in_name
from angus_oct.io.override import overrule
from angus_oct.io.scan import ScanInfo
from angus_oct.io.sides import settle_sides
from angus_oct.io.source import ScanSource, StudyEntry
from angus_oct.io.spacing import settle_spacing


def settle_given(header: Header, source: ScanSource, override: bool, **options: Any) -> ScanInfo:
    """All that is known of a scan. The list speaks of this very scan; an option may be meant for those beside it.

    Args:
        options: `read_scan`'s spacing, laterality and directions.
    """
    entry = source.entry or StudyEntry()
    named = None if header.info.laterality else eye_in_name(source)

    def settle(given: dict) -> ScanInfo:
        info = settle_spacing(header, _with_listed(given.get("spacing"), entry.spacing_mm), override=override)
        eye = entry.laterality or given.get("laterality")
        info = settle_sides(info, laterality=eye, directions=given.get("directions"), override=override)
        if named and info.laterality not in (None, named):
            conflict = f"--laterality gives {info.laterality}, but its name says {named}"
            info = overrule(info, "laterality", conflict, override=override)
        return info

    if source.entry:
        try:
            settle({})
        except InputError as error:
            raise InputError(re.sub("--spacing|--laterality", "the list", str(error))) from error
    options = {name: value for name, value in options.items() if value is not None}
    unused = [name for name in options if source.among_others and _is_for_others(name, options[name], settle, named)]
    info = settle({name: value for name, value in options.items() if name not in unused})
    info = info.warn(*(f"--{name} is not used, as the file has its own; --override replaces that." for name in unused))
    return _dated(info, entry.date)


def _with_listed(
    spacing: Sequence[float | None] | None, listed: Sequence[float | None]
) -> Sequence[float | None] | None:
    if not any(listed):
        return spacing
    return [own or shared for own, shared in zip(listed, [*(spacing or ()), None, None, None], strict=False)]


def _is_for_others(option: str, value: object, settle: Callable[[dict], ScanInfo], named: str | None) -> bool:
    """Whether an option does not fit a scan that has no need of it."""
    try:
        settle({option: value})
    except InputError:
        own = settle({})
        has_own = {"spacing": own.spacing_mm[1], "laterality": own.laterality or named}
        return bool(has_own.get(option, own.lateral_direction))
    return False


def _dated(info: ScanInfo, date: str | None) -> ScanInfo:
    """The list's date wins, since anonymisers shift the dates in headers. The header's adds the time of that day."""
    if not date or (info.acquired or "").startswith(date):
        return info
    if info.acquired:
        info = info.warn("The list's date is used, and the file gives another.")
    return replace(info, acquired=date)
