"""What the readers of binary files share. A text or a date that makes no sense never costs the scan."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from angus_oct.errors import InputError

PADDING_BYTES = 1024


def map_file(path: Path) -> memoryview:
    return np.memmap(path, mode="r").data if path.stat().st_size else memoryview(b"")


def text_of(field: bytes | memoryview) -> str:
    return bytes(field).split(b"\0")[0].decode("latin-1")


def moment_of(*parts: int) -> str | None:
    """Year, month, day, hour, minute and second as ISO 8601, unless they were blanked."""
    try:
        return datetime(*parts).isoformat() if parts else None  # type: ignore[arg-type]
    except ValueError:
        return None


def windows_moment(ticks: int) -> str | None:
    """Tenths of a microsecond since 1601 as ISO 8601, unless they name a time in which no OCT was taken."""
    seconds = ticks // 10**7
    return (datetime(1601, 1, 1) + timedelta(seconds=seconds)).isoformat() if 1.2e10 < seconds < 2e10 else None


def check_length(held: int, expected: int) -> None:
    """Refuse pixel data that is shorter than its header says, or longer, since it would be read in part."""
    if held < expected:
        raise InputError(f"it is damaged or cut short: its header describes {expected:,} bytes of pixels")
    if held - expected > min(PADDING_BYTES, expected // 8):
        raise InputError(
            f"it holds more than the {expected:,} bytes of pixels that its header describes, and would be read in part"
        )
