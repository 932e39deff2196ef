"""Which pictures of a folder are the B-scans of one volume."""

import re
from collections.abc import Sequence
from pathlib import Path

from angus_oct.io.paths import fold


def numbers_in(files: Sequence[Path]) -> list[int] | None:
    """The one number in which the names differ, if there is such a number and no two names share it."""
    names = [re.split(r"(\d+)", fold(file.name)) for file in files]
    if len({tuple(parts[::2]) for parts in names}) != 1:
        return None
    columns = zip(*(map(int, parts[1::2]) for parts in names), strict=True)
    varying = [list(column) for column in columns if len(set(column)) > 1]
    return varying[0] if len(varying) == 1 and len(set(varying[0])) == len(files) else None
