"""The one way to read a scan."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from monai.data import MetaTensor

from angus_oct.errors import InputError
from angus_oct.io.folders import only_scan
from angus_oct.io.formats import READERS, reader_of
from angus_oct.io.formats.fields import parse_laterality
from angus_oct.io.header import Header
from angus_oct.io.paths import PathLike
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.spacing import settle_spacing


def read_scan(
    source: ScanSource | PathLike, *, spacing: Sequence[float] | None = None, laterality: str | None = None
) -> MetaTensor:
    """Read one scan of any format as (1, lateral, axial, B-scan), in uint8 if it is stored so and else in float32.

    Args:
        source: one of `find_scans`' results, or a file or folder that holds one scan.
        spacing: lateral, axial and optionally between B-scans, in mm. It fills in what the file does not say, or says
            implausibly. Contradicting a valid header is an error.
        laterality: "L" or "R", on the same terms.
    """
    source = source if isinstance(source, ScanSource) else only_scan(Path(source))
    header = read_header(source)
    with naming_the_file(source.path):
        info = _settle_laterality(settle_spacing(header, spacing), laterality)
        pixels = header.decode()
        if pixels.dtype != np.uint8:
            pixels = np.nan_to_num(pixels.astype(np.float32, copy=False), copy=False, posinf=0, neginf=0)
    return replace(info, name=source.name, source=str(source.path)).attach(pixels.T[None])


def read_header(source: ScanSource) -> Header:
    with naming_the_file(source.path):
        if not source.files:
            if not source.path.exists():
                raise InputError("there is no such file or folder")
            raise InputError("it holds no scan") if os.access(source.path, os.R_OK) else PermissionError
        if not source.files[0].stat().st_size:
            raise InputError(f"{source.files[0].name} is empty")
        reader = reader_of(source.files[0])
        if reader is None:
            raise InputError(f"its format is not one that can be read ({', '.join(READERS)})")
        return reader(source)


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Turn any failure into an `InputError` that starts with the path."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except MemoryError as error:
        raise InputError(f"{path}: there is not enough memory to read it") from error
    except PermissionError as error:
        raise InputError(f"{path}: there is no permission to read it") from error
    except Exception as error:  # the decoders share no base class, and meet a damaged file in every possible way
        cause = str(error).strip().splitlines() or [type(error).__name__]
        raise InputError(f"{path}: it cannot be read and may be damaged or cut short ({cause[-1]})") from error


def _settle_laterality(info: ScanInfo, given: str | None) -> ScanInfo:
    if given is None:
        return info
    side = parse_laterality(given)
    if side is None:
        raise InputError(f"--laterality is L or R, not {given!r}")
    if info.laterality not in (None, side):
        raise InputError(f"--laterality gives {side}, but the file says {info.laterality}")
    return replace(info, laterality=side)
