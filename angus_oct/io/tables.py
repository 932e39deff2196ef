"""CSV files: read as people and spreadsheets save them, and written so that any of them opens one safely."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.files import write_whole

SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 50
FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True, kw_only=True)
class Table:
    """The headings as they were typed, and the cells of each row by its line number, one for each heading."""

    headings: list[str]
    rows: dict[int, list[str]]


@dataclass(frozen=True)
class Number:
    """A number that is written as its user typed it, sign and all."""

    text: str

    def __str__(self) -> str:
        return self.text


def column_key(heading: str) -> str:
    """One spelling for "lateral_mm", "Lateral MM" and "Lateral (mm)"."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error


def read_table(path: Path, *, needs: str, known: Collection[str] = ()) -> Table:
    """The table under the first line that has the column `needs`, without empty rows and repeated headers.

    Args:
        known: further columns. The separator is the one that yields the most of them.
    """
    text = read_text(path)
    headers = [found for separator in SEPARATORS if (found := _find_header(text, separator, needs))]
    if not headers:
        raise InputError(f"{path} has no header line with a column named {needs}")
    separator, start, headings = max(headers, key=lambda found: len({*map(column_key, found[2])} & {*known}))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for cells in ([cell.strip() for cell in cells] for cells in reader):
            if reader.line_num <= start or not any(cells) or cells == headings:
                continue
            if any(cells[len(headings) :]):
                raise csv.Error("it has more cells than the header; put quotes around a cell with the separator")
            rows[reader.line_num] = (cells + [""] * len(headings))[: len(headings)]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    return Table(headings=headings, rows=rows)


def write_csv(path: str | Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write one of our tables, unless its name is that of a user's own."""
    rows = list(rows)
    if not is_our_table(Path(path), columns_of(rows)):
        raise InputError(f"{path} is not one of our tables and would be overwritten; choose another output folder")
    write_whole(Path(path), format_csv(rows))


def format_csv(rows: list[Mapping[str, Any]]) -> str:
    """Rows whose columns may differ. None is an empty cell, and text never becomes a spreadsheet's formula."""
    table, columns = io.StringIO(), columns_of(rows)
    cells: list[list] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(table).writerows(map(_defuse, line) for line in cells)
    return table.getvalue()


def columns_of(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def is_our_table(path: Path, columns: list[str]) -> bool:
    """Users give their own lists the names that our tables have, such as scans.csv. Ours always begin alike."""
    if not columns or not path.exists():
        return True
    first = next(iter(path.read_text("utf-8-sig", "replace").splitlines()), "")
    return not first or any(next(csv.reader([first], delimiter=one))[:2] == columns[:2] for one in SEPARATORS)


def as_typed(text: str) -> str | Number:
    """A user's cell, for writing again: a refraction of -2,25 is no formula."""
    return Number(text) if re.fullmatch(r"[+-][\d.,]+", text) else text


def undefuse(text: str) -> str:
    """A cell of ours as it was before it was written."""
    return text[1:] if text and _defuse(text[1:]) == text else text


def _defuse(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell


def _find_header(text: str, separator: str, needs: str) -> tuple[str, int, list[str]] | None:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for _, cells in zip(range(MOST_TITLE_LINES), reader, strict=False):
            if needs in map(column_key, cells):
                return separator, reader.line_num, [cell.strip() for cell in cells]
    except csv.Error:  # with the wrong separator, a quote can swallow the rest of the file
        return None
    return None
