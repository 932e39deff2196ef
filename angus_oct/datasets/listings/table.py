"""A CSV file with the columns image, label and patient, and optionally split, group and graded."""

from pathlib import Path

from angus_oct.datasets.listings.listing import Listing, Row, parse_graded, parse_split
from angus_oct.datasets.study_cells import text_of, tidy
from angus_oct.errors import InputError
from angus_oct.io.paths import locate
from angus_oct.io.tables import column_key, read_table

COLUMNS = ("image", "label", "patient", "split", "group", "graded")


def read(path: Path) -> Listing:
    table = read_table(path, needs="image", known=COLUMNS)
    header = list(map(column_key, table.headings))
    if repeated := [column for column in COLUMNS if header.count(column) > 1]:
        raise InputError(f"{path} has more than one column named {repeated[0]}")
    rows = []
    for number, cells in table.rows.items():
        place = f"{path}, line {number}"
        row = dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
        row |= {key: text_of(row[key]) for key in ("patient", "split")}
        if not row["image"]:
            raise InputError(f"{place} names no image")
        rows.append(
            Row(
                place=place,
                image=locate(row["image"], path.parent),
                label=locate(row["label"], path.parent) if row["label"] else None,
                patient=row["patient"] or None,
                split=parse_split(row["split"], place=place),
                group=tidy(row["group"]) or None,
                graded=parse_graded(row["graded"], place=place),
            )
        )
    return Listing(rows=rows, missing_columns=tuple(column for column in ("label", "patient") if column not in header))
