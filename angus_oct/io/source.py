"""Where a scan is stored."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ScanSource:
    """One scan on disk, not yet read.

    Attributes:
        name: unique among the scans found together, and safe as a folder name.
        path: the scan's file, or its folder if it has a file for each B-scan.
        files: every file that its content depends on, the one that tells the format first. Empty if there is none.
        series: which scan of `path` is meant, if it holds several.
    """

    name: str
    path: Path
    files: tuple[Path, ...]
    series: str | None = None
