"""Bioptigen's (now Leica's) `.OCT`: a row of named fields, first the header's and then each frame's."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import check_length, map_file, moment_of, text_of
from angus_oct.io.header import Header, check_size
from angus_oct.io.scan import Pattern, ScanInfo
from angus_oct.io.source import ScanSource

OPENING_BYTES = 6
SECTIONS = ("FRAMEHEADER", "FRAMEDATA")
PATTERNS: dict[int, Pattern] = {0: "line", 1: "raster", 2: "circle", 3: "radial"}


class Content:
    """The first value of each field, and every frame's pixels."""

    def __init__(self, path: Path) -> None:
        self.fields: dict[str, memoryview] = {}
        self.frames: list[memoryview] = []
        for name, value in _fields(map_file(path)):
            self.fields.setdefault(name, value)
            if name == "FRAMESAMPLES":
                self.frames.append(value)
        if not self.frames or len(self.frames) < self.count("FRAMECOUNT"):
            raise InputError(f"it is damaged or cut short: it holds {len(self.frames)} of its frames")
        self.pattern = PATTERNS.get(self.count("SCANTYPE"))
        self.repeats = 1 if self.pattern == "line" else max(1, self.count("FRAMES"))
        if self.pattern != "line" and len(self.frames) != self.repeats * self.count("SCANS"):
            raise InputError(f"its {len(self.frames)} frames are not the scans and repeats that its header describes")

    def count(self, name: str) -> int:
        return int.from_bytes(self.fields.get(name, b""), "little")

    def length_mm(self, name: str) -> float:
        return struct.unpack("<d", self.fields[name])[0] if name in self.fields else 0


def is_bioptigen(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b"FRAMEHEADER" in file.read(32).upper()
    except OSError:  # let reading report it
        return True


def read(source: ScanSource) -> Header:
    content = Content(source.path)
    columns, rows = content.count("FRAMELINES") or content.count("LINECOUNT"), content.count("LINELENGTH")
    count = len(content.frames) // content.repeats
    check_size((columns, rows, count))
    dtype = np.dtype("u1" if len(content.frames[0]) == columns * rows else "<u2")
    for frame in content.frames:
        check_length(len(frame), columns * rows * dtype.itemsize)
    frames = [np.ndarray((columns, rows), dtype, frame).T for frame in content.frames]

    is_raster = content.pattern == "raster"
    length = (is_raster and content.length_mm("AZSCANLENGTH")) or content.length_mm("SCANLENGTH")
    lateral = length / columns if content.pattern not in ("circle", None) else None
    between = content.length_mm("ELSCANLENGTH") / count if is_raster else None
    taken = content.fields.get("FRAMEDATETIME")
    info = ScanInfo(
        spacing_mm=(lateral, content.length_mm("SCANDEPTH") / rows, between),
        pattern=content.pattern,
        acquired=moment_of(*struct.unpack_from("<2H2x4H", taken)) if taken else None,
        device="Bioptigen",
    )

    def decode() -> np.ndarray:
        return np.array([frames[index] for index in _passes(frames, content.repeats)[int(source.series or 1) - 1]])

    return Header(shape=(columns, rows, count), info=info, decode=decode)


def list_series(path: Path) -> dict[str, tuple[Path, ...]]:
    return {str(number + 1): (path,) for number in range(Content(path).repeats)}


def _fields(data: memoryview) -> Iterator[tuple[str, memoryview]]:
    at = OPENING_BYTES
    while at < len(data):
        (length,) = struct.unpack_from("<I", data, at)
        at += 4
        if length:  # else a section ends
            name, size = struct.unpack_from(f"<{length}sI", data, at)
            name, at = text_of(name).upper(), at + length + 4
            if name not in SECTIONS:
                yield name, data[at : at + size]
                at += size


def _passes(frames: list[np.ndarray], repeats: int) -> np.ndarray:
    """The frames of each pass over the eye. No field says whether B-scans or whole volumes were repeated."""
    indices = np.arange(len(frames))
    volumes, bscans = indices.reshape(repeats, -1), indices.reshape(-1, repeats).T
    if repeats == 1:
        return volumes
    step = max(1, min(frames[0].shape) // 64)
    samples = np.array([frame[::step, ::step] for frame in frames], np.float32)
    return bscans if samples[bscans].var(axis=0).mean() < 0.9 * samples[volumes].var(axis=0).mean() else volumes
