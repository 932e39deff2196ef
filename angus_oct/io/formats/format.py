"""The one interface of every file format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from angus_oct.io.header import Header
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

Writer = Callable[[Path, np.ndarray, ScanInfo], None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Format:
    """What the rest of the program knows about a format.

    Attributes:
        suffixes: its extensions, in lower case.
        read: gives a scan's header, which decodes the pixels on demand.
        claims: whether a file with one of the extensions is of this format, where other programs use them too.
        list_series: the files of each scan in a file, by the key that `read` gets as `ScanSource.series`.
        writers: by extension. They take (B-scan, axial, lateral) pixels.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[ScanSource], Header]
    claims: Callable[[Path], bool] = lambda file: True
    list_series: Callable[[Path], dict[str, tuple[Path, ...]]] = lambda file: {"": (file,)}
    writers: Mapping[str, Writer] = field(default_factory=dict)
