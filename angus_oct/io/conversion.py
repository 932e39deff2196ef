"""Convert scans to another format, without ever replacing a file."""

import filecmp
import logging
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.formats import WRITERS
from angus_oct.io.reading import read_scan
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.writing import write_scan

logger = logging.getLogger(__name__)


def convert_scans(sources: Iterable[ScanSource], output: Path, *, to: str, **reading: Any) -> list[Path]:
    """Write each scan as `output/<name>.<to>` and return those paths. One that fails is logged, and left out.

    Args:
        to: an extension. "png" gives a folder of pictures for a volume.
        reading: as for `read_scan`.
    """
    suffix = f".{to.lower().lstrip('.')}"
    if suffix not in WRITERS:
        raise InputError(f"--to is one of {', '.join(name[1:] for name in WRITERS if name)}, not {to!r}")
    output.mkdir(parents=True, exist_ok=True)
    written = []
    for source in sources:
        try:
            written.append(_convert(source, output, suffix, reading))
        except (InputError, OSError) as error:
            logger.error("%s failed: %s", source.name, error)
    return written


def _convert(source: ScanSource, output: Path, suffix: str, reading: dict[str, Any]) -> Path:
    scan = read_scan(source, **reading)
    for warning in ScanInfo.of(scan).warnings:
        logger.warning("%s: %s", source.name, warning)
    is_folder = suffix == ".png" and scan.shape[-1] > 1
    with TemporaryDirectory(prefix=".", dir=output) as name:
        staged = Path(name)
        if is_folder:  # a name may have dots, which would pass for an extension
            write_scan(staged / "pictures", scan)
            (staged / "pictures").rename(staged / source.name)
        else:
            write_scan(staged / f"{source.name}{suffix}", scan)
        moves = {path: output / path.name for path in sorted(staged.iterdir(), reverse=True)}  # a .raw before its .mhd
        for new, old in moves.items():
            if old.exists() and not _same(new, old):
                raise InputError(f"{old} exists and differs; delete it or choose another folder")
        for new, old in moves.items():
            if not old.exists():
                new.rename(old)
    return output / (source.name if is_folder else f"{source.name}{suffix}")


def _same(new: Path, old: Path) -> bool:
    if new.is_dir():
        return all(_same(file, old / file.name) for file in new.iterdir())
    return old.is_file() and filecmp.cmp(new, old, shallow=False)
