"""result.json: what a result was made from, and what was written, so that any later change to either shows."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.files import write_whole
from angus_oct.io.folders import scans_in_files, scans_in_folder
from angus_oct.io.identity import seal, unseal
from angus_oct.io.series import numbers_in
from angus_oct.io.source import ScanSource, StudyEntry
from angus_oct.quantify.record import labels_of, read_measurements
from angus_oct.quantify.visit import read_frames

RECORD, MEASUREMENTS, LABELS = "result.json", "measurements.json", "labels.nii.gz"
FORMAT_VERSION = 1  # keys may be added without a new version

Record = dict[str, Any]


def fingerprint(source: ScanSource) -> str:
    """A digest of the content of everything that the scan is read from."""
    digest = hashlib.sha256(str(source.series).encode())
    for path in source.files:
        digest.update(bytes.fromhex(file_digest(Path(path))))
    return digest.hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def voxel_digest(frames: np.ndarray) -> str:
    """Of labels as (B-scan, axial, lateral). It stays the same when another program only saves them again."""
    return hashlib.sha256(np.ascontiguousarray(frames, np.uint8).data).hexdigest()


def origin(source: ScanSource) -> str:
    """Where the scan lies, sealed, because folders are often named after patients."""
    path = Path(source.path)
    return seal(json.dumps([str(Path(os.path.realpath(path.parent), path.name)), source.series]))


def origins(source: ScanSource) -> tuple[str, str]:
    """Today's, and the one that version 0.1 stored."""
    place = repr((os.path.realpath(source.path), source.series))
    return origin(source), hashlib.sha256(place.encode()).hexdigest()[:32]


def make_record(source: ScanSource, recipe: dict[str, Any], *, content: str | None = None) -> Record:
    """What decides a result: the input, its row in a study list, and the models and options in `recipe`.

    Args:
        content: the scan's fingerprint, if it is already known.
    """
    record = {
        "format_version": FORMAT_VERSION,
        "name": source.name,
        "origin": origin(source),
        "input": content or fingerprint(source),
        "numbering": _numbering(source),
        "entry": source.entry and asdict(source.entry),
        "recipe": recipe,
        "libraries": _libraries(),
    }
    return json.loads(json.dumps(record))


def finish_record(folder: Path, record: Record) -> None:
    """Write the record, with all that the folder holds."""
    files = sorted(path for path in folder.iterdir() if path.is_file())
    record = record | {
        "files": {path.name: path.stat().st_size for path in files},
        "digests": {path.name: file_digest(path) for path in files},
    }
    if {LABELS, MEASUREMENTS} <= record["files"].keys():
        measured = read_measurements(folder / MEASUREMENTS)
        voxels = voxel_digest(read_frames(folder / LABELS, shape=measured["shape"]))
        record["labels"] = labelling(measured) | {"voxels": voxels}
    write_record(folder, record)


def labelling(measurements: Any) -> dict[str, Any]:
    """What a result's labels mean, and who stands behind them."""
    return {"classes": labels_of(measurements)} | {key: measurements[key] for key in ("model", "corrected", "reviewed")}


def write_record(folder: Path, record: Record) -> None:
    write_whole(folder / RECORD, json.dumps(record, indent=2))


def read_record(folder: Path) -> Record | None:
    """None if there is none, or it is damaged."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return None
    kinds = {"format_version": int, "origin": str, "input": str, "recipe": dict, "files": dict}
    if not isinstance(record, dict) or not all(isinstance(record.get(key), kind) for key, kind in kinds.items()):
        return None
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer version of angus-oct; upgrade to use it")
    return record


def identifier(record: Record) -> str:
    """Stays with a result when it is renamed, or made again from a new export of its scan."""
    return record.get("identifier") or record["input"]


def is_outdated(record: Record) -> bool:
    """Whether its row in the list was changed after it was measured, so that its figures may be another eye's."""
    return bool(record.get("outdated"))


def with_row(record: Record, entry: StudyEntry | None) -> Record:
    """A record with its scan's row as the list has it now, if that differs in what the measurements show."""
    changed = record | {"entry": entry and asdict(entry)}
    if MEASUREMENTS not in record["files"] or not entry or _facts(changed) == _facts(record):
        return record
    return changed | {"outdated": True}


def is_current(folder: Path, record: Record) -> bool:
    """Whether the folder holds the whole result that `record` describes. Its labels may have been edited."""
    if (stored := read_record(folder)) is None or is_outdated(stored):
        return False
    same_scan = all(stored.get(key, record[key]) == record[key] for key in ("input", "numbering", "name"))
    same_facts = _facts(stored) == _facts(record) or MEASUREMENTS not in stored["files"]
    return same_scan and same_facts and stored["recipe"] == record["recipe"] and _is_whole(folder, stored)


def is_untouched(path: Path, record: Record) -> bool:
    """Whether a file of a result is as it was written."""
    if path.name not in record["files"] or not path.is_file() or path.stat().st_size != record["files"][path.name]:
        return False
    if "digests" in record:
        return record["digests"].get(path.name) == file_digest(path)
    return path.stat().st_mtime <= path.with_name(RECORD).stat().st_mtime  # version 0.1 wrote the record last


def entry_of(record: Record) -> StudyEntry | None:
    if not (fields := record.get("entry")):
        return None
    columns = tuple(map(tuple, fields["columns"]))
    return StudyEntry(**fields | {"spacing_mm": tuple(fields["spacing_mm"]), "columns": columns})


def location(record: Record) -> Path | None:
    """Where a result's scan lay, if the record was made with this secret."""
    return Path(json.loads(place)[0]) if (place := unseal(record["origin"])) else None


def source_of(folder: Path, record: Record) -> ScanSource | None:
    """A result's scan, if it still lies where it did, unchanged."""
    if path := location(record):
        with suppress(OSError):
            for source in scans_in_folder(path) if path.is_dir() else scans_in_files([path]):
                same_numbers = source.files and _numbering(source) == record["numbering"]
                if same_numbers and fingerprint(source) == record["input"]:
                    return replace(source, name=folder.name, entry=entry_of(record), among_others=True)
    return None


def _numbering(source: ScanSource) -> list[int]:
    """The steps between the numbers in the files' names, which place pictures as their content does not."""
    numbers = numbers_in(source.files) if len(source.files) > 1 else None
    steps = [after - before for before, after in pairwise(numbers or ())]
    return [] if set(steps) <= {1} else steps


def _facts(record: Record) -> StudyEntry:
    """What the list says that shows in the measurements."""
    return replace(entry_of(record) or StudyEntry(), name=None, columns=(), line=0)


def _is_whole(folder: Path, stored: Record) -> bool:
    sizes = {path.name: path.stat().st_size for path in folder.iterdir() if path.is_file()}
    if LABELS in sizes and "labels" in stored:
        sizes[LABELS] = stored["files"][LABELS]
    measured = MEASUREMENTS not in stored["files"] or is_untouched(folder / MEASUREMENTS, stored)
    return measured and not stored.get("incomplete") and stored["files"].items() <= sizes.items()


@cache
def _libraries() -> dict[str, str]:
    return {name: version(name) for name in ("monai", "torch")}
