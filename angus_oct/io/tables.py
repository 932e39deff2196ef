"""CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from angus_oct.errors import InputError

SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 50


@dataclass(frozen=True, kw_only=True)
class Table:
    """The headings as they were typed, and the cells of each row by its line number, one for each heading."""

    headings: list[str]
    rows: dict[int, list[str]]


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


def _find_header(text: str, separator: str, needs: str) -> tuple[str, int, list[str]] | None:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for _, cells in zip(range(MOST_TITLE_LINES), reader, strict=False):
            if needs in map(column_key, cells):
                return separator, reader.line_num, [cell.strip() for cell in cells]
    except csv.Error:  # with the wrong separator, a quote can swallow the rest of the file
        return None
    return None
