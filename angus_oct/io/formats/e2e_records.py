"""The container of Heidelberg's `.e2e`: chained directories of typed records, each of a patient, series or B-scan."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import map_file

Owner = tuple[int, int, int, int]  # patient, study, series and B-scan; -1 where a record belongs to none

MULTI_VOLUME, PREAMBLE_BYTES = b"E2EMultipleVolumeFile", 64
OPENING = re.compile(rb"CMDb.{32}MDbMDir", re.DOTALL)
FILE_HEADER_BYTES, RECORD_HEADER_BYTES = 36, 60
DIRECTORY = struct.Struct("<36x3I4x")
ENTRY = struct.Struct("<3I4x4i4xI4x")


class Records:
    """The records that lie whole in the file.

    Attributes:
        cut_short: whether the file ends within a record or a directory.
    """

    def __init__(self, path: Path) -> None:
        data = map_file(path)
        start = PREAMBLE_BYTES if data[: len(MULTI_VOLUME)] == MULTI_VOLUME else 0
        if not OPENING.match(data, start):
            raise InputError("it is not a Heidelberg .e2e file")
        self.cut_short = False
        self._records: dict[int, dict[Owner, list[memoryview]]] = defaultdict(dict)
        while opening := OPENING.search(data, start):  # a file of several volumes may hold one database after another
            start = opening.start() + self._add_database(data[opening.start() :])

    def of_kind(self, kind: int) -> dict[Owner, list[memoryview]]:
        return self._records[kind]

    def find(self, kind: int, owner: Owner) -> memoryview:
        """The owner's record, else that of its series, study or patient, else an empty one."""
        owners = ((*owner[:depth], -1, -1, -1)[:4] for depth in (4, 3, 2, 1))
        records = self._records[kind]
        return next((records[key][0] for key in owners if key in records), memoryview(b""))  # type: ignore[index]

    def _add_database(self, data: memoryview) -> int:
        """Returns where its last record ends."""
        last = FILE_HEADER_BYTES
        for place, start, size, *owner, kind in self._entries(data):
            end = start + RECORD_HEADER_BYTES + size
            self.cut_short |= place < start <= len(data) < end
            if place < start and end <= len(data):  # unused entries point backwards, and anonymised ones nowhere
                self._records[kind].setdefault(tuple(owner), []).append(data[end - size : end])  # type: ignore[arg-type]
                last = max(last, end)
        return last

    def _entries(self, data: memoryview) -> Iterator[tuple[int, ...]]:
        _, newest, _ = DIRECTORY.unpack_from(data, FILE_HEADER_BYTES)
        directories: dict[int, int] = {}
        start = newest or FILE_HEADER_BYTES + DIRECTORY.size
        while start and start not in directories:
            if start + DIRECTORY.size > len(data):
                raise InputError("it is damaged or cut short: its directory lies beyond its end")
            directories[start], _, start = DIRECTORY.unpack_from(data, start)
        for start, count in sorted(directories.items()):
            yield from ENTRY.iter_unpack(data[start + DIRECTORY.size :][: count * ENTRY.size])
