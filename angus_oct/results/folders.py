"""A scan's result folder: written whole or not at all, and never at the cost of anything that its user made."""

import logging
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from angus_oct.errors import InputError
from angus_oct.quantify.record import read_measurements
from angus_oct.results.edits import GRADED, has_users_labels
from angus_oct.results.record import (
    LABELS,
    MEASUREMENTS,
    RECORD,
    Record,
    file_digest,
    finish_record,
    identifier,
    is_untouched,
    read_record,
)

OUTDATED = "_outdated"

logger = logging.getLogger(__name__)


def result_folders(output_dir: str | Path) -> list[Path]:
    """The finished results in a folder, by name. Hidden ones are still being written or replaced."""
    return sorted(record.parent for record in Path(output_dir).glob(f"[!.]*/{RECORD}"))


def read_results(output_dir: Path) -> dict[str, Record | None]:
    """The record of each result by its name, or None where it is damaged. A user's copy of a result is left out."""
    records = {folder.name: read_record(folder) for folder in result_folders(output_dir)}
    written_as = {name: _written_as(output_dir / name, record) for name, record in records.items()}
    return {
        name: record
        for name, record in records.items()
        if written_as[name] == name or written_as.get(written_as[name]) != written_as[name]
    }


def check_not_mixed(output_dir: Path, names: set[str], recipe: dict[str, Any]) -> None:
    """Refuse a folder in which results of another recipe would stay beside those of this run.

    A result with its user's labels may stay, since no model replaces them.
    """
    for name, record in read_results(output_dir).items():
        stored = record["recipe"] if record else recipe
        other_kind = stored.get("kind") != recipe.get("kind") or not stored.keys() <= recipe.keys()
        other_model = name not in names and stored.get("model") != recipe.get("model")
        if other_kind or (other_model and not has_users_labels(output_dir / name)):
            raise InputError(
                f"{output_dir / name} is a result of another model or command; choose another output folder"
            )


@contextmanager
def alone_in(output_dir: Path) -> Iterator[None]:
    """Hold an output folder for writing, and first finish whatever a killed run left half done."""
    try:
        lock = FileLock(output_dir / ".lock", blocking=False).acquire()
    except Timeout as error:
        raise InputError(f"another run is writing to {output_dir}") from error
    with lock:
        for scratch in filter(Path.is_dir, output_dir.glob(".*.partial")):
            shutil.rmtree(scratch)
        for moving in list(output_dir.glob(".*.replaced")):
            finish_move(moving.with_name(moving.stem[1:]))
        yield


@contextmanager
def result_folder(folder: Path, record: Record) -> Iterator[Path]:
    """Gives a scratch folder that becomes `folder` once everything is in it.

    It replaces an earlier result of the same scan, and takes over the files that the user put beside that.
    """
    if folder.is_symlink() or (folder.exists() and not (folder / RECORD).exists() and any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a result; choose another output folder")
    earlier, is_here = read_record(folder), folder.exists() and folder.samefile(os.curdir)
    folder = folder.resolve() if is_here else folder
    scratch = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        finish_record(scratch, record | {"identifier": identifier(earlier or record)})
        if folder.exists():
            folder.rename(in_transit(folder))
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        finish_move(folder)
        if is_here and not folder.samefile(os.curdir):
            os.chdir(folder)
            logger.warning("The folder that you are in was replaced. Enter it again: cd %s", shlex.quote(str(folder)))


def in_transit(folder: Path) -> Path:
    """Where a result lies while it is replaced, or while it is on its way to the name of `folder`."""
    return folder.with_name(f".{folder.name}.replaced")


def set_aside(path: Path, reason: str) -> None:
    """Move what no longer holds out of the way, and say so. Nothing is deleted."""
    name = path.stem[1:] if path.name.startswith(".") else path.name
    place = _unused(path.parent / OUTDATED / name)
    place.parent.mkdir(exist_ok=True)
    path.rename(place)
    logger.warning("%s is now in %s: %s", name, place, reason)


def finish_move(folder: Path) -> None:
    """Put a result in transit in its place or, if a new one is there, hand the user's files over to that."""
    if not (old := in_transit(folder)).exists():
        return
    if not folder.exists():
        old.rename(folder)
        return
    earlier, record = read_record(old), read_record(folder)
    if any(old.iterdir()) and not (earlier and record and identifier(earlier) == identifier(record)):
        set_aside(old, "it is not known to belong to the result that took its place")
        return
    if earlier and record:
        gone = {name for name in earlier["files"] if (old / name).exists()}
        _keep_users_files(old, folder, written=earlier, measured=record.get("replaces"))
        if not record.get("incomplete"):
            for name in sorted(gone - record["files"].keys() - {GRADED}):
                logger.warning("%s: %s is not made any more, and the old one would be wrong", folder.name, name)
        (old / RECORD).unlink()  # last, so that a kill leaves nothing that could pass for the user's
    old.rmdir()


def _keep_users_files(old: Path, new: Path, *, written: Record, measured: str | None) -> None:
    """Empty the old folder. `measured` is the digest of the labels that the new result has taken into account."""
    for path in sorted(old.iterdir()):
        if path.name == RECORD:
            continue
        if is_untouched(path, written) or (path.name == LABELS and path.is_file() and file_digest(path) == measured):
            path.unlink()
        elif path.name in written["files"]:
            kept = path.rename(_unused(new / f"edited-{path.name}"))
            logger.warning("%s: your changes to %s are kept in %s, and not measured", new.name, path.name, kept.name)
        else:
            path.rename(_unused(new / path.name))


def _written_as(folder: Path, record: Record | None) -> str:
    if record and "name" in record:
        return record["name"]
    with suppress(InputError):  # version 0.1 kept the name only there
        return read_measurements(folder / MEASUREMENTS)["name"]
    return folder.name


def _unused(path: Path) -> Path:
    numbered = (path.with_name(f"{number}-{path.name}") for number in count(2))
    return next(one for one in chain([path], numbered) if not (one.exists() or one.is_symlink()))
