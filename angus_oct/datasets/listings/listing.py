"""What each kind of dataset is read into, before any of its files is opened."""

import re
from dataclasses import dataclass
from pathlib import Path

from angus_oct.errors import InputError

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation"), "validate"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True, kw_only=True)
class Row:
    """One scan of a dataset. `place` tells the user where it is listed. Test scans may come without a label.

    `graded` holds the indices of the B-scans that were graded, unless all were.
    """

    place: str
    image: Path
    label: Path | None
    patient: str | None
    split: str | None = None
    group: str | None = None
    graded: tuple[int, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Listing:
    """A dataset's scans.

    Attributes:
        label_names: the stored values of each class, if the dataset names its labels.
        missing_columns: those that a table needs for training but not to list scans.
    """

    rows: list[Row]
    label_names: dict[str, tuple[int, ...]] | None = None
    missing_columns: tuple[str, ...] = ()


def parse_split(text: str, *, place: str) -> str | None:
    if text and text.lower() not in SPLITS:
        raise InputError(f"{place}: the split is train, validate or test, not {text!r}")
    return SPLITS.get(text.lower())


def parse_graded(text: str, *, place: str) -> tuple[int, ...] | None:
    """The indices of "3 10-14", which counts from 1. Nothing, or "all", means all."""
    if text.strip().lower() in ("", "all", "na", "nan"):
        return None
    bscans: set[int] = set()
    for term in re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", text).strip("[],; ")):
        match = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5})|\.0)?", term)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last:
            raise InputError(f"{place}: graded lists B-scans, counted from 1, as in '3 10-14', not {text!r}")
        bscans.update(range(first - 1, last))
    return tuple(sorted(bscans))
