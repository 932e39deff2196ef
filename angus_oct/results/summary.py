"""summary.csv: a row for each scan of an output folder, with the columns that its list and its user added."""

import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.files import write_whole
from angus_oct.io.identity import protected_key
from angus_oct.io.paths import one_spelling
from angus_oct.io.source import StudyEntry
from angus_oct.io.tables import as_typed, columns_of, format_csv, read_table, undefuse
from angus_oct.quantify.columns import scan_columns
from angus_oct.quantify.record import read_measurements
from angus_oct.results.causes import without_paths
from angus_oct.results.edits import edited_files
from angus_oct.results.folders import read_results, set_aside
from angus_oct.results.record import MEASUREMENTS, RECORD, Record, entry_of, file_digest, identifier, is_outdated

SUMMARY, LEDGER = "summary.csv", ".summary.json"
FORMAT_VERSION = 1
FIRST_COLUMNS = ("name", "status", "error", "patient", "visit", "laterality", "date")
OUTDATED_ROW = "its row in the list has changed since it was measured; segment the list again"
_COLUMNS_OF_0_1 = (
    r"acquired|device|pattern|bscans|grid_centre|model|warnings|thickness_(C0|[NSTI][12]|inner|outer)_um"
    r"|({classes})_(pixels|count|area_mm2|(volume|\dmm|C0|[NSTI][12])_nl)"
)

Row = dict[str, Any]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Failure:
    """Why a scan has no result.

    Attributes:
        cause: free of paths.
        key: the origin or the fingerprint by which a later run knows that it has tried this scan again.
    """

    cause: str
    key: str | None = None
    entry: StudyEntry | None = None


class Summary:
    """Rewrites an output folder's table. Make it before the work begins: a table that cannot be kept is refused then.

    A hidden ledger says which columns and files are ours, and which result each row stood for. So a user's cells
    follow their scan when it is renamed, and never pass to another that takes its name.
    """

    def __init__(self, output_dir: Path, *, read_only: bool = False) -> None:
        self.output_dir, self.path = output_dir, output_dir / SUMMARY
        try:
            self._found = self._read()
        except InputError:
            if not read_only:
                raise
            logger.warning("%s cannot be read, so the scans that failed are not known", self.path)
            self._found = []
        self.ledger = self._read_ledger() or self._first_ledger(columns_of(self._found))
        if self._found and not read_only:
            self._write_ledger()

    @property
    def order(self) -> list[str]:
        """The names of the scans of all study lists, as in one list."""
        return self.ledger["order"]

    def note_order(self, names: Sequence[str], renamed: Mapping[str, str]) -> None:
        """A list orders its own scans. A new one comes before the next that is known, or else after all others."""
        order = list(dict.fromkeys(renamed.get(name, name) for name in self.order))
        known = {*order} & {*names}
        runs: list[list[str]] = [[]]
        for name in names:
            runs[-1].append(name)
            runs += [[]] if name in known else []
        following = iter(runs)
        self.ledger["order"] = [one for name in order for one in (next(following) if name in known else [name])]
        self.ledger["order"] += runs[-1]
        self._write_ledger()

    def failures(self, results: Mapping[str, Record | None]) -> dict[str, Failure]:
        """Those in the table that still stand, by name."""
        return self._standing(self._found, results, tried=())

    def write(
        self, names: Sequence[str] = (), failures: Mapping[str, Failure] | None = None, tried: Iterable[str] = ()
    ) -> list[Row]:
        """Write the table, and give its rows: this run's scans in their order, then those of earlier runs.

        Args:
            tried: the origins of this run's scans.
        """
        failures, results = failures or {}, read_results(self.output_dir)
        try:
            earlier = self._read()
        except InputError as error:  # it was saved again while the scans were segmented
            earlier = []
            set_aside(self.path, str(error))
        standing, run = self._standing(earlier, results, tried=tried), set(names)
        failures = {name: failure for name, failure in standing.items() if name not in run} | dict(failures)
        rows = {name: _row(name, self.output_dir, results, failures.get(name)) for name in {*results, *failures}}
        keys = {name: failure.key for name, failure in failures.items()}
        order = dict.fromkeys([*names, *(row["name"] for row in earlier), *sorted(rows)])
        listed = {name: _entry(results.get(name), failures.get(name)).columns for name in {*results, *failures}}
        table = _with_listed([rows[name] for name in order if name in rows], listed)
        for key in ("patient", "visit"):
            spelling = one_spelling(row[key] for row in table)
            table = [row | {key: spelling.get(row[key])} for row in table]

        identifiers = {name: identifier(record) for name, record in results.items() if record}
        ours = columns_of(table)
        if not self._add_users_cells(table, earlier, identifiers):
            set_aside(self.path, "some of the cells that were typed into it have no place in the new one")
        write_whole(self.path, format_csv([{key: _cell(value) for key, value in row.items()} for row in table]))
        self.ledger |= {"columns": ours, "results": identifiers, "failures": keys}
        self.ledger["order"] = [name for name in self.order if name in rows]
        self._write_ledger()
        return table

    def write_beside(self, name: str, text: str) -> None:
        """Write a file that every run writes anew. One that its user made or edited is kept too."""
        path = self.output_dir / name
        if (
            path.exists()
            and file_digest(path) != self.ledger["digests"].get(name)
            and path.read_bytes() != text.encode()
        ):
            set_aside(path, "it was edited, and every run writes it anew")
        write_whole(path, text)
        self.ledger["digests"][name] = file_digest(path)
        self._write_ledger()

    @property
    def _results(self) -> dict[str, str]:
        return self.ledger["results"]

    def _standing(
        self, rows: list[Row], results: Mapping[str, Record | None], *, tried: Iterable[str]
    ) -> dict[str, Failure]:
        superseded = {*tried, *(record["input"] for record in results.values() if record)}
        failures = {}
        for row in (row for row in rows if row["status"] == "failed"):
            name, key = row["name"], self.ledger["failures"].get(row["name"])
            if key in superseded or (name in results) != (name in self._results):
                continue
            if key or name not in results or edited_files(self.output_dir / name):
                cause = without_paths(row.get("error", ""))
                failures[name] = Failure(cause=cause, key=key, entry=self._listed_in(row))
        return failures

    def _listed_in(self, row: Row) -> StudyEntry:
        """A failure has no figures, so all that its row holds of ours came from its list."""
        cells = {key: row[key] for key in self.ledger["columns"] if row.get(key)}
        further = tuple((key, cell) for key, cell in cells.items() if key not in FIRST_COLUMNS)
        patient, visit, laterality, date = map(cells.get, FIRST_COLUMNS[3:])
        return StudyEntry(patient=patient, visit=visit, laterality=laterality, date=date, columns=further)

    def _add_users_cells(self, table: list[Row], earlier: list[Row], identifiers: dict[str, str]) -> bool:
        """Whether every cell found its place."""
        rows, taken = {row["name"]: row for row in table}, set(columns_of(table))
        by_identifier = {key: name for name, key in identifiers.items()}
        theirs = [column for column in columns_of(earlier[:1]) if column not in self.ledger["columns"]]
        for row in table:
            row |= {column: None for column in theirs if column not in taken}
        whole = True
        for old in earlier:
            name = old["name"]
            if (key := self._results.get(name)) and identifiers.get(name) != key:
                name = by_identifier.get(key)
            if name in rows and any(old.get(key) and not rows[name][key] for key in ("patient", "visit")):
                whole = False  # typed into our empty column
            for column in filter(old.get, theirs):
                if name in rows and column not in taken and rows[name][column] is None:
                    rows[name][column] = old[column]
                whole &= name in rows and rows[name].get(column) == old[column]
        return whole

    def _read(self) -> list[Row]:
        if not self.path.exists() or not self.path.stat().st_size:
            return []
        try:
            table = read_table(self.path, needs="name", known=FIRST_COLUMNS)
        except InputError as error:
            raise InputError(f"{error}. It would be overwritten, so mend it or move it away") from error
        if not {"name", "status"} <= {*table.headings}:
            raise InputError(f"{self.path} is not one of our tables and would be overwritten; choose another folder")
        headings = _distinct(table.headings, [any(cells) for cells in zip(*table.rows.values(), strict=True)])
        lines = (zip(headings, cells, strict=True) for cells in table.rows.values())
        rows = [{undefuse(key): undefuse(cell) for key, cell in line if key} for line in lines]
        known = {folder.name for folder in self.output_dir.iterdir()}
        padded = {short: name for name in known if name.isdigit() and (short := name.lstrip("0")) not in known}
        return [row | {"name": padded.get(row["name"], row["name"])} for row in rows]  # as a spreadsheet saves 007

    def _read_ledger(self) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            ledger = {"order": []} | json.loads((self.output_dir / LEDGER).read_bytes())
            return {key: ledger[key] for key in ("columns", "results", "failures", "digests", "order")}
        return None

    def _first_ledger(self, columns: list[str]) -> dict[str, Any]:
        """For a table of version 0.1, or one that was copied without its ledger."""
        results = read_results(self.output_dir) if columns else {}
        classes = [column.removesuffix("_volume_nl") for column in columns if column.endswith("_volume_nl")]
        classes = [name for name in classes if f"{name}_pixels" in columns]
        pattern = re.compile(_COLUMNS_OF_0_1.format(classes="|".join(map(re.escape, classes))))
        today = {*FIRST_COLUMNS, *columns_of(_row(name, self.output_dir, results, None) for name in results)}
        return {
            "columns": [column for column in columns if column in today or pattern.fullmatch(column)],
            "results": {name: identifier(record) for name, record in results.items() if record},
            "failures": {},
            "digests": {},
            "order": [],
        }

    def _write_ledger(self) -> None:
        write_whole(self.output_dir / LEDGER, json.dumps({"format_version": FORMAT_VERSION, **self.ledger}))


def _row(name: str, output_dir: Path, results: Mapping[str, Record | None], failure: Failure | None) -> Row:
    record, figures = results.get(name), {}
    if not failure and not record:
        failure = Failure(cause=f"its {RECORD} is damaged; segment its scan again")
    elif not failure and record and is_outdated(record):
        failure = Failure(cause=OUTDATED_ROW)
    elif not failure and record and MEASUREMENTS in record["files"]:
        try:
            measurements = read_measurements(output_dir / name / MEASUREMENTS)
            figures = scan_columns(measurements) | {"patient_key": protected_key(measurements["patient_key"])}
        except (ValueError, LookupError, TypeError, AttributeError):  # anything may stand in an edited file
            failure = Failure(cause=f"its {MEASUREMENTS} is damaged; segment its scan again")
    entry = _entry(record, failure)
    row = {"name": name, "status": "failed" if failure else "ok", "error": failure and failure.cause}
    row |= {key: figures.get(key) or getattr(entry, key) for key in ("patient", "visit", "laterality")}
    row["date"] = (figures.get("acquired") or "")[:10] or entry.date
    return figures | row


def _entry(record: Record | None, failure: Failure | None) -> StudyEntry:
    return (failure and failure.entry) or entry_of(record or {}) or StudyEntry()


def _with_listed(rows: list[Row], listed: Mapping[str, Iterable[tuple[str, str]]]) -> list[Row]:
    """Whose scan it is, then the list's further columns, then the figures. Every row gets every column."""
    ours, cells = {*columns_of(rows)}, [listed[row["name"]] for row in rows]
    further = [{f"list_{key}" if key in ours else key: text for key, text in own} for own in cells]
    # Reviewed results may have fewer classes than the rest.
    empty = dict.fromkeys([*FIRST_COLUMNS, *columns_of(further), *columns_of(sorted(rows, key=len, reverse=True))])
    return [empty | row | own for row, own in zip(rows, further, strict=True)]


def _distinct(headings: list[str], filled: list[bool]) -> list[str]:
    """A column without a heading, or with another's, gets one of its own unless it is empty."""
    distinct: list[str] = []
    for number, (heading, has_cells) in enumerate(zip(headings, filled or [False] * len(headings), strict=True), 1):
        is_free = heading and heading not in distinct
        distinct.append(heading if is_free else f"{heading or 'column'}_{number}" if has_cells else "")
    return distinct


def _cell(value: Any) -> Any:
    return as_typed(value) if isinstance(value, str) else value
