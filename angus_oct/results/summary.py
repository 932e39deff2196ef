"""One row per scan, for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.files import write_whole
from angus_oct.quantify.etdrs import DISCS, RINGS, SECTORS

_FORMULA_STARTS = ("=", "+", "-", "@")


def summary_row(measurements: Mapping[str, Any]) -> dict[str, Any]:
    """A scan's measurements as flat columns. Every scan of one model has the same ones."""
    row = {key: measurements[key] for key in ("name", "laterality", "acquired", "device", "pattern")}
    row["bscans"] = measurements["shape"][2]
    row["grid_centre"] = (measurements["grid"] or {}).get("centre")
    return (
        row
        | figure_columns(measurements)
        | {
            "model": measurements["model"],
            "warnings": " ".join(measurements["warnings"]),
        }
    )


def figure_columns(measurements: Mapping[str, Any]) -> dict[str, Any]:
    """The volumes and thicknesses of a scan or visit as flat columns, the totals first."""
    classes = measurements["classes"]
    columns = {f"{name}_volume_nl": figures["volume_nl"] for name, figures in classes.items()}
    for key, regions in {"retina_thickness_um": SECTORS, "retina_ring_thickness_um": RINGS}.items():
        columns |= {f"thickness_{region}_um": (measurements[key] or {}).get(region) for region in regions}
    for name, figures in classes.items():
        columns |= {f"{name}_{key}": figures[key] for key in ("pixels", "count", "area_mm2") if key in figures}
        for key, regions in {"central_nl": DISCS, "etdrs_nl": SECTORS}.items():
            columns |= {f"{name}_{region}_nl": (figures[key] or {}).get(region) for region in regions}
    return columns


def write_csv(path: str | Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write rows whose columns may differ. None is an empty cell, and text never becomes a spreadsheet's formula."""
    rows = list(rows)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    if not is_our_table(Path(path), columns):
        raise InputError(f"{path} is not one of our tables and would be overwritten; choose another output folder")
    table = io.StringIO()
    cells: list[list] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(table).writerows(map(_defuse, line) for line in cells)
    write_whole(Path(path), table.getvalue())


def is_our_table(path: Path, columns: list[str]) -> bool:
    """Users give their own lists the names that our tables have, such as scans.csv. Ours always begin alike."""
    if not columns or not path.exists():
        return True
    header = next(csv.reader(path.read_text("utf-8-sig", "replace").splitlines()), [])
    return not header or header[:2] == columns[:2]


def _defuse(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
