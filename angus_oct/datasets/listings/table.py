"""A CSV file with the columns image, label and patient, and optionally split, group and graded."""

import csv
import io
from pathlib import Path

from angus_oct.datasets.listings.listing import Listing, Row, parse_graded, parse_split, read_text
from angus_oct.errors import InputError
from angus_oct.io.paths import locate

COLUMNS = ("image", "label", "patient", "split", "group", "graded")


def read(path: Path) -> Listing:
    header, lines = _table(path)
    if repeated := [column for column in COLUMNS if header.count(column) > 1]:
        raise InputError(f"{path} has more than one column named {repeated[0]}")
    rows = []
    for number, cells in lines:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        place = f"{path}, line {number}"
        if any(cells[len(header) :]):
            raise InputError(f"{place} has more cells than the header; put quotes around a cell with the separator")
        row = dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
        if not row["image"]:
            raise InputError(f"{place} names no image")
        rows.append(
            Row(
                place=place,
                image=locate(row["image"], path.parent),
                label=locate(row["label"], path.parent) if row["label"] else None,
                patient=row["patient"] or None,
                split=parse_split(row["split"], place=place),
                group=row["group"] or None,
                graded=parse_graded(row["graded"], place=place),
            )
        )
    return Listing(rows=rows, missing_columns=tuple(column for column in ("label", "patient") if column not in header))


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header and the numbered lines under it. The separator is the one that yields the most known columns."""
    text = read_text(path)
    candidates = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from error
        for index, (_, cells) in enumerate(lines[:50]):
            header = [cell.lower() for cell in cells]
            if "image" in header:
                candidates.append((header, lines[index + 1 :]))
    if not candidates:
        raise InputError(f"{path} has no header line with the columns image, label and patient")
    return max(candidates, key=lambda candidate: len(set(candidate[0]) & set(COLUMNS)))
