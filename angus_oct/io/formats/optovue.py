"""Optovue's `.OCT`: bare floats, which a text file of the same name describes in one or more steps of the protocol."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import check_length, moment_of
from angus_oct.io.formats.fields import parse_laterality, parse_region
from angus_oct.io.header import Header
from angus_oct.io.paths import locate
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

NOT_PARALLEL = re.compile(r"(?<![a-z])(radial|cross|grid|onh|gcc)", re.IGNORECASE)
MOMENT = re.compile(r"(\d{4})-(\d+)-(\d+)_(\d+)\D(\d+)\D(\d+)")


class Step(NamedTuple):
    columns: int
    bscans: int
    length_mm: float
    distance_mm: float


def read(source: ScanSource) -> Header:
    text = _description(source.path)
    rows, steps = _steps(source.path, text)
    index = int(source.series or 1) - 1
    columns, count, length_mm, distance_mm = steps[index]
    start = 4 * rows * sum(step.columns * step.bscans for step in steps[:index])

    protocol = " ".join([*re.findall(r"^\[(.* Step \d+)", text, re.MULTILINE), source.path.name])
    eye, moment = re.search(r"Eye Scanned\s*=\s*(\w+)", text), MOMENT.search(source.path.name)
    info = ScanInfo(
        spacing_mm=(length_mm / columns, (*_numbers(text, "Scan Depth"), 0)[0] / rows, distance_mm),
        pattern="radial" if NOT_PARALLEL.search(protocol) else None,
        laterality=parse_laterality(eye[1]) if eye else None,
        region=parse_region(protocol),
        acquired=moment_of(*map(int, moment.groups())) if moment else None,
        device="Optovue",
    )

    def decode() -> np.ndarray:
        ascans = np.memmap(source.path, "<f4", "r", start, (count, columns, rows)).view(np.ndarray)
        return ascans.transpose(0, 2, 1)[:, ::-1].copy()

    return Header(shape=(columns, rows, count), info=info, decode=decode)


def list_series(path: Path) -> dict[str, tuple[Path, ...]]:
    _, steps = _steps(path, _description(path))
    return {str(number + 1): (path, _text_file(path)) for number in range(len(steps))}


def _text_file(path: Path) -> Path:
    return locate(f"{path.stem}.txt", path.parent)


def _description(path: Path) -> str:
    if not _text_file(path).is_file():
        raise InputError(f"it is no Bioptigen file, and as an Optovue file it needs {path.stem}.txt beside it")
    return _text_file(path).read_text(encoding="latin-1")


def _steps(path: Path, text: str) -> tuple[int, list[Step]]:
    """The number of rows, and the runs of B-scans in the file. Some protocols are stored several times over."""
    heights, widths, counts = (_numbers(text, name) for name in ("Window Height", "Scan Length", "Scan Usage"))
    # Sizes stand in sections of their own, in the order of the steps. Later ones count only if each step has one.
    sizes = (_numbers(text, name) for name in ("Scan Size1", "Scan Interval1"))
    lengths, distances = (mm if len(mm) == len(widths) else mm[:1] + [0] * len(widths) for mm in sizes)
    described = zip(map(int, widths), map(int, counts), lengths, distances, strict=False)
    steps = [Step(*step) for step in described if step[0] and step[1]]
    if not (steps and any(heights[:1])):
        raise InputError(f"{_text_file(path).name} gives no window height, scan length and scan usage")
    size, expected = path.stat().st_size, 4 * int(heights[0]) * sum(step.columns * step.bscans for step in steps)
    groups = int((*_numbers(text, "Total Data Groups"), 1)[0]) if size > expected else 1
    check_length(size, groups * expected)
    return int(heights[0]), steps * groups


def _numbers(text: str, name: str) -> list[float]:
    return [float(number.replace(",", ".")) for number in re.findall(rf"{name}\s*=[ \t]*(\d+[.,]?\d*)", text)]
