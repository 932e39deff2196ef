"""Change over visits: of one eye, or of every eye of a study."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from angus_oct.errors import InputError
from angus_oct.io.tables import columns_of, is_our_table, read_table, write_csv
from angus_oct.pipeline.review import measure_new_edits, require_measured
from angus_oct.quantify import Comparison
from angus_oct.report import write_comparison
from angus_oct.results.causes import without_paths
from angus_oct.results.eyes import Eye, Row, Scan, sort_by_eye, visit_rows
from angus_oct.results.folders import read_results, set_aside
from angus_oct.results.record import is_outdated, read_record
from angus_oct.results.summary import OUTDATED_ROW, Summary

TABLE = "comparison.csv"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """How many eyes were compared, had one visit only, or were refused; and how many scans are left out."""

    compared: int
    single: int
    refused: int
    left_out: int


def compare_visits(folders: Sequence[Path], change_dir: Path) -> dict[str, Any]:
    """Write the comparison of one eye's results, after measuring their corrections. Gives its figures."""
    for folder in folders:
        if is_outdated(read_record(folder) or {}):
            raise InputError(f"{folder}: {OUTDATED_ROW}")
    require_measured(folders)
    return write_comparison(change_dir, Comparison(folders))


def compare_study(output_dir: str | Path, change_dir: str | Path) -> FollowUp:
    """Write a comparison for each eye that has two visits or more, and one table with a row for each of its visits."""
    output_dir, change_dir = Path(output_dir), Path(change_dir)
    if not is_our_table(change_dir / TABLE, ["patient", "laterality"]):
        raise InputError(f"{change_dir / TABLE} is another table and would be overwritten; choose another folder")
    if change_dir.resolve() == output_dir.resolve():
        raise InputError("the comparisons need a folder of their own, as theirs can have the names of results")
    eyes, left_out = _sort(output_dir)
    for scan in left_out:
        logger.warning("%s is left out: %s", scan.folder.name, scan.fault)
    followed = [eye for eye in eyes if len(eye.scans) > 1]
    tables = [_compare(eye, output_dir, change_dir) for eye in tqdm(followed, "Eyes", unit="eye", disable=None)]
    scans = {scan.folder.name: scan for scan in (*left_out, *(scan for eye in followed for scan in eye.scans))}
    table = [*(row for rows in tables for row in rows), *(scan.row() for scan in left_out)]
    ours = {*columns_of(table)}
    table = [row | scans[row["name"]].listed(taken=ours) for row in table]
    for name in sorted(_compared_before(change_dir) - {row.get("comparison") for row in table}):
        set_aside(change_dir / name, "this eye is no longer compared")
    if not followed:
        if (change_dir / TABLE).exists():
            set_aside(change_dir / TABLE, "none of its eyes is compared any more")
        raise InputError(f"no eye in {output_dir} has two visits that can be compared")
    write_csv(change_dir / TABLE, table)
    refused = sum(rows[0]["status"] != "ok" for rows in tables)
    single = len(eyes) - len(followed)
    return FollowUp(compared=len(followed) - refused, single=single, refused=refused, left_out=len(left_out))


def _sort(output_dir: Path) -> tuple[list[Eye], list[Scan]]:
    """A result that still fits its row is compared, even if its scan was out of reach in the last run."""
    unmeasured = measure_new_edits([output_dir / name for name in read_results(output_dir)])
    results, summary = read_results(output_dir), Summary(output_dir, read_only=True)
    failed = summary.failures(results)
    failures = {name: one for name, one in failed.items() if not (record := results.get(name)) or is_outdated(record)}
    return sort_by_eye(output_dir, results, failures=failures | unmeasured, order=summary.order)


def _compared_before(change_dir: Path) -> set[str]:
    """The eyes' folders that the table from an earlier run names."""
    with suppress(InputError):
        table = read_table(change_dir / TABLE, needs="comparison")
        named = {dict(zip(table.headings, cells, strict=True)).get("comparison") for cells in table.rows.values()}
        return {file.parent.name for file in change_dir.glob("*/comparison.json") if file.parent.name in named}
    return set()


def _compare(eye: Eye, output_dir: Path, change_dir: Path) -> list[Row]:
    try:
        comparison = Comparison([scan.folder for scan in eye.scans], warnings=eye.warnings)
        return list(visit_rows(eye, comparison, write_comparison(change_dir / eye.name, comparison)))
    except InputError as error:
        cause = without_paths(str(error).replace(f"{output_dir}{os.sep}", ""))
        logger.error("%s: %s", eye.name, cause)
        return [scan.row(cause) for scan in eye.scans]
