"""The one way to read a scan."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from monai.data import MetaTensor

from angus_oct.errors import InputError
from angus_oct.io.folders import only_scan
from angus_oct.io.formats import PICTURES, READERS, format_of
from angus_oct.io.fundus import Fundus
from angus_oct.io.given import settle_given
from angus_oct.io.header import Header
from angus_oct.io.identity import protected_key
from angus_oct.io.intensity import display_greys
from angus_oct.io.paths import PathLike, suffix_of
from angus_oct.io.posture import describe, find_view
from angus_oct.io.series import check_one_eye
from angus_oct.io.source import ScanSource

UNEXPECTED = (AttributeError, ImportError, KeyError, NotImplementedError, TypeError, UnicodeError)


def read_scan(
    source: ScanSource | PathLike,
    *,
    spacing: Sequence[float | None] | None = None,
    laterality: str | None = None,
    directions: Sequence[str] | None = None,
    override: bool = False,
) -> MetaTensor:
    """Read one scan of any format as (1, lateral, axial, B-scan), in uint8 if it is stored so and else in float32.

    Args:
        source: one of `find_scans`' results, or a file or folder that holds one scan.
        spacing: lateral, axial and optionally between B-scans, in mm. It fills in what the file does not say, or says
            implausibly. Contradicting a valid header is an error.
        laterality: "L" or "R", on the same terms.
        directions: the patient's sides towards which the lateral and the B-scan index grow, such as "LS"; likewise.
        override: let these three replace what the header says. The scan's warnings record it.
    """
    source = source if isinstance(source, ScanSource) else only_scan(Path(source))
    header = read_header(source)
    with naming_the_file(source.path):
        stored, warnings = display_greys(header.decode())
        header = replace(header, info=header.info.warn(*warnings))
        is_picture = READERS.get(suffix_of(source.files[0])) is PICTURES
        view = find_view(stored, header, is_picture=is_picture)
        info = settle_given(
            header.through(view), source, override, spacing=spacing, laterality=laterality, directions=directions
        )
        pixels = view.take(stored)
        if is_picture and source.files[1:] and header.info.spacing_mm[2] is None:  # which only our own note gives
            info = info.warn(*check_one_eye(pixels))
    return replace(info, name=source.name, source=str(source.path)).warn(*describe(view)).attach(pixels.T[None])


def read_fundus(source: ScanSource | PathLike) -> Fundus | None:
    """The scan's fundus picture and where its B-scans lie, if the file tells. No B-scan is decoded."""
    try:
        source = source if isinstance(source, ScanSource) else only_scan(Path(source))
        with naming_the_file(source.path):
            return read_header(source).fundus()
    except InputError:
        return None


def read_header(source: ScanSource) -> Header:
    with naming_the_file(source.path):
        if not source.files:
            if not source.path.exists():
                raise InputError("there is no such file or folder")
            raise InputError("it holds no scan") if os.access(source.path, os.R_OK) else PermissionError
        if not source.files[0].stat().st_size:
            raise InputError(f"{source.files[0].name} is empty")
        kind = format_of(source.files[0]) or READERS.get(suffix_of(source.files[0]))  # which says what is amiss
        if kind is None:
            raise InputError(f"its format is not one that can be read ({', '.join(READERS)})")
        header = kind.read(source)
    return replace(header, info=replace(header.info, patient_key=protected_key(header.info.patient_key)))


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
        fault = (
            "a field is missing or not supported" if isinstance(error, UNEXPECTED) else "it may be damaged or cut short"
        )
        raise InputError(f"{path}: it cannot be read: {fault} ({cause[-1]})") from error
