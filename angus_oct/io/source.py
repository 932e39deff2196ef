"""Where a scan is stored, and what a study list says about it."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class StudyEntry:
    """A scan's row in a study list. `None` stands for an empty cell.

    Attributes:
        name: the name that the list gives the scan. Scans that share it are told apart by a counter.
        date: ISO 8601.
        spacing_mm: lateral, axial and between B-scans.
        columns: the heading and text of each further cell.
        line: orders the visits that have no date.
    """

    name: str | None = None
    patient: str | None = None
    visit: str | None = None
    laterality: str | None = None
    date: str | None = None
    spacing_mm: tuple[float | None, ...] = (None, None, None)
    columns: tuple[tuple[str, str], ...] = ()
    line: int = 0


@dataclass(frozen=True, kw_only=True)
class ScanSource:
    """One scan on disk, not yet read.

    Attributes:
        name: unique among the scans found together, and safe as a folder name.
        path: the scan's file, or its folder if it has a file for each B-scan.
        files: every file that its content depends on, the one that tells the format first. Empty if there is none.
        series: which scan of `path` is meant, if it holds several.
        entry: its row, if a study list names it.
        among_others: whether it was found with other scans, for which a given spacing or eye may be meant.
    """

    name: str
    path: Path
    files: tuple[Path, ...]
    series: str | None = None
    entry: StudyEntry | None = field(default=None, compare=False)
    among_others: bool = field(default=False, compare=False)
