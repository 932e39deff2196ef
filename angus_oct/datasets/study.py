"""A study list: a CSV that gives each scan its patient, eye, visit, date and spacing. Only `image` is required."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from angus_oct.datasets.study_cells import Dates, is_empty, parse_eye, parse_millimetres, text_of, tidy
from angus_oct.errors import InputError
from angus_oct.io.folders import absolute, no_scan, scans_in_files, scans_in_folder
from angus_oct.io.formats import READERS
from angus_oct.io.naming import EYES, eye_in_name, named_below, safe_name
from angus_oct.io.paths import fold, locate, suffix_of
from angus_oct.io.reading import read_header
from angus_oct.io.source import ScanSource, StudyEntry
from angus_oct.io.tables import Table, column_key, read_table

SPACING = ("lateral_mm", "axial_mm", "bscan_mm")
COLUMNS = ("image", "patient", "eye", "visit", "date", "name", *SPACING)
SYNONYMS = {"laterality": "eye", "patient_id": "patient", "b_scan_mm": "bscan_mm"}
MOST_PROBLEMS_SHOWN = 10

Value = TypeVar("Value")

logger = logging.getLogger(__name__)


def read_study(path: Path) -> list[ScanSource]:
    """The listed scans with their entries. Faults in the list are named together; a missing scan fails when read.

    Scans are named by their files only in a list that names none, and in a labelled dataset: a table with masks.
    """
    table = read_table(path, needs="image", known=COLUMNS)
    keys = _keys(table, path)
    rows = {line: dict(zip(keys, cells, strict=True)) for line, cells in table.rows.items()}
    if not rows:
        raise InputError(f"{path} lists no scans")
    labelled = any(_is_mask(row.get("label", ""), path.parent) for row in rows.values())
    further = {
        key: heading
        for key, heading in zip(keys, table.headings, strict=True)
        if key not in COLUMNS and heading and not (labelled and key == "label")
    }
    dates = Dates(row.get("date", "") for row in rows.values())
    spellings: dict[tuple[str, str], str] = {}
    sources: list[ScanSource] = []
    problems = []
    for line, row in rows.items():
        row |= {key: tidy(row[key]) for key in COLUMNS[1:] if key in row}
        for key in {"patient", "visit"} & row.keys():
            text = text_of(row[key])
            row[key] = spellings.setdefault((key, fold(text)), text)
        try:
            columns = tuple((heading, row[key]) for key, heading in further.items())
            entry = replace(_entry(row, dates, labelled=labelled), columns=columns, line=line)
            found = _scans(row["image"], entry, folder=path.parent)
        except ValueError as error:
            problems.append(f"line {line}: {error}")
            continue
        if entry.name or (not labelled and {"patient", "name"} & row.keys()):
            sources += [replace(source, name=entry.name or f"line_{line}") for source in found]
        else:
            sources += found if labelled else [named_below(source, absolute(path.parent)) for source in found]
    problems += _repeats(sources, named={line for line, row in rows.items() if _cell(row, "name", str)})
    if problems:
        hidden = len(problems) - MOST_PROBLEMS_SHOWN
        shown = problems[:MOST_PROBLEMS_SHOWN] + ([f"and {hidden} more"] if hidden > 0 else [])
        raise InputError("\n  ".join([f"The list {path} cannot be used:", *shown]))
    if not {"patient", "name"} & {*keys} or (labelled and "name" not in keys):
        text = "The scans of %s are named by their files and folders. If those name patients, add a column `name`"
        logger.warning(text, path.name)
    return sources


def _keys(table: Table, path: Path) -> list[str]:
    """What each column is known as. Those that we do not know are told apart by their headings."""
    keys = [column_key(heading) for heading in table.headings]
    keys = [key if SYNONYMS.get(key) in keys else SYNONYMS.get(key, key) for key in keys]
    keys = [key if key in (*COLUMNS, "label") else heading for key, heading in zip(keys, table.headings, strict=True)]
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path} has more than one column named {repeated[0]}")
    return keys


def _is_mask(text: str, folder: Path) -> bool:
    return bool(text) and (suffix_of(Path(text)) in READERS or ("/" in text and (folder / text).is_dir()))


def _cell(row: dict[str, str], key: str, parse: Callable[[str], Value]) -> Value | None:
    return None if is_empty(row.get(key, "")) else parse(row[key])


def _entry(row: dict[str, str], dates: Dates, *, labelled: bool) -> StudyEntry:
    patient, visit, name = (_cell(row, key, str) for key in ("patient", "visit", "name"))
    eye, date = _cell(row, "eye", parse_eye), _cell(row, "date", dates)
    if patient and not name and not labelled:
        name = "_".join(filter(None, (patient, visit or date, EYES.get(eye or ""))))
    spacing = tuple(_cell(row, key, parse_millimetres) for key in SPACING)
    return StudyEntry(
        name=name and safe_name(name), patient=patient, visit=visit, laterality=eye, date=date, spacing_mm=spacing
    )


def _scans(image: str, entry: StudyEntry, *, folder: Path) -> list[ScanSource]:
    """Every scan in a row's file or folder, but for those of the other eye."""
    if not image:
        raise ValueError("no image is given")
    path = absolute(locate(image, folder))
    sources = (scans_in_folder(path) if path.is_dir() else scans_in_files([path])) or [no_scan(path)]
    if len(sources) > 1 and entry.laterality:
        sources = _of_eye(sources, entry.laterality)
    return [replace(source, entry=entry) for source in sources]


def _of_eye(sources: list[ScanSource], eye: str) -> list[ScanSource]:
    """Beside scans of the other eye, one that does not say whose it is may be either's."""
    letters = {"L", "R"} <= {eye_in_name(source, letters=True) for source in sources}
    eyes: dict[ScanSource, str | None] = {}
    for source in sources:
        named = eye_in_name(source, letters=letters)
        try:
            eyes[source] = read_header(source).info.laterality or named
        except InputError:  # it is reported when the scan is read
            eyes[source] = named or eye
    if {*eyes.values()} <= {eye, None} or not {*eyes.values()} & {eye, None}:
        return sources  # those of the other eye fail when they are read
    if eye not in eyes.values():
        raise ValueError(f"its folder has scans of the other eye and none that says {EYES[eye]}; name the file")
    for source in (source for source in sources if not eyes[source]):
        logger.warning("%s is left out: it lies among scans of both eyes, and does not say whose it is", source.name)
    return [source for source in sources if eyes[source] == eye]


def _repeats(sources: list[ScanSource], *, named: set[int]) -> list[str]:
    """A scan in two rows that differ, and a `name` in two rows."""
    problems = []
    by_scan: dict[object, StudyEntry] = {}
    by_name: dict[str, StudyEntry] = {}
    for source in sources:
        entry = source.entry or StudyEntry()
        if (first := by_scan.setdefault((source.files or source.path, source.series), entry)) is not entry:
            if replace(first, line=entry.line) != entry:
                problems.append(f"line {entry.line}: its scan is already in line {first.line}")
        elif entry.line in named and (first := by_name.setdefault(fold(source.name), entry)) is not entry:
            problems.append(f"line {entry.line}: the name {source.name} is already in line {first.line}")
    return problems
