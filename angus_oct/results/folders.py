"""A scan's result folder: written whole or not at all, and marked with what it was made from."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io import ScanSource

RECORD, OUTDATED = "result.json", "_outdated"
FORMAT_VERSION = 1


def fingerprint(source: ScanSource) -> str:
    """A digest of everything that the scan is read from."""
    digest = hashlib.sha256(str(source.series).encode())
    for path in source.files:
        with Path(path).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def origin(source: ScanSource) -> str:
    """Where the scan lies, as a digest, because folders are often named after patients."""
    return hashlib.sha256(repr((str(Path(source.path).resolve()), source.series)).encode()).hexdigest()[:32]


def make_record(source: ScanSource, recipe: dict[str, Any]) -> dict[str, Any]:
    """What decides a result: the input, and the models and options in `recipe`."""
    record = {
        "format_version": FORMAT_VERSION,
        "origin": origin(source),
        "input": fingerprint(source),
        "recipe": recipe,
    }
    return json.loads(json.dumps(record))


def read_record(folder: Path) -> dict[str, Any] | None:
    try:
        return json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return None


def result_folders(output_dir: str | Path) -> list[Path]:
    """The finished results in a folder, by name. Hidden ones are still being written or replaced."""
    return sorted(record.parent for record in Path(output_dir).glob(f"[!.]*/{RECORD}"))


def is_current(folder: Path, record: dict[str, Any]) -> bool:
    """Whether the folder holds the whole result that `record` describes."""
    stored = read_record(folder) or {}
    sizes = {path.name: path.stat().st_size for path in folder.glob("*") if path.is_file()}
    same = all(stored.get(key) == record[key] for key in ("format_version", "input"))
    recipes = [record["recipe"], record["recipe"] | {"dicom": True}]  # DICOM objects only add to a result
    if same and record["recipe"].get("map_only"):  # a training resumes only on the very maps that it began with
        recipes.append(record["recipe"] | {"software": stored["recipe"].get("software")})
    return same and stored["recipe"] in recipes and stored["files"].items() <= sizes.items()


def check_not_mixed(output_dir: Path, names: set[str], recipe: dict[str, Any]) -> None:
    """Refuse a folder in which results of another recipe would stay beside those of this run."""
    for folder in result_folders(output_dir):
        stored = (read_record(folder) or {}).get("recipe", recipe)
        other_kind = stored.get("kind") != recipe.get("kind") or not stored.keys() <= recipe.keys()
        if other_kind or (folder.name not in names and stored.get("model") != recipe.get("model")):
            raise InputError(f"{folder} is a result of another model or command; choose another output folder")


@contextmanager
def result_folder(folder: Path, record: dict[str, Any]) -> Iterator[Path]:
    """Gives a scratch folder that becomes `folder` once everything is in it.

    An earlier result of the same scan is replaced, and files that the user put beside it are kept.
    """
    earlier = read_record(folder)
    if earlier is None and folder.exists() and not (folder / RECORD).exists() and any(folder.iterdir()):
        raise InputError(f"{folder} exists and is not a result; choose another output folder")
    if earlier and earlier["origin"] != record["origin"] and earlier["input"] != record["input"]:
        raise InputError(f"{folder} holds the result of another scan of this name; choose another output folder")

    scratch, replaced = (folder.with_name(f".{folder.name}.{state}") for state in ("partial", "replaced"))
    shutil.rmtree(scratch, ignore_errors=True)
    if replaced.exists():  # a run was killed while it swapped the folders
        set_aside(replaced)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        files = {path.name: path.stat().st_size for path in sorted(scratch.iterdir())}
        (scratch / RECORD).write_text(json.dumps(record | {"files": files}, indent=2))
        if folder.exists():
            folder.rename(replaced)
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if replaced.exists():
        _keep_users_files(replaced, folder)
        shutil.rmtree(replaced)


def set_aside(folder: Path) -> None:
    """Move a result that no longer holds out of the way. Nothing is deleted."""
    place = folder.parent / OUTDATED / folder.name.lstrip(".")
    place.parent.mkdir(exist_ok=True)
    folder.rename(_unused(place))


def _keep_users_files(old: Path, new: Path) -> None:
    written = (read_record(old) or {}).get("files", {})
    for path in sorted(old.iterdir()):
        status = path.stat()
        # The record is written last, so a newer file was edited even if its size is the same.
        untouched = written.get(path.name) == status.st_size and status.st_mtime <= (old / RECORD).stat().st_mtime
        if path.name != RECORD and not untouched:
            path.rename(_unused(new / (f"edited-{path.name}" if path.name in written else path.name)))


def _unused(path: Path) -> Path:
    numbered = (path.with_name(f"{number}-{path.name}") for number in count(2))
    return next(candidate for candidate in chain([path], numbered) if not candidate.exists())
