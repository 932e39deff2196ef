"""File names as people and other systems write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path, PureWindowsPath

PathLike = str | Path


def suffix_of(path: Path) -> str:
    """The extension in lower case, `.nii.gz` counting as one."""
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def fold(name: str) -> str:
    """One spelling for the names that a case-insensitive disk cannot tell apart."""
    return unicodedata.normalize("NFC", name).casefold()


def one_spelling(texts: Iterable[str | None]) -> dict[str | None, str]:
    """For each text, the commonest of those that differ from it only in letter case."""
    counts, chosen = Counter(filter(None, texts)), dict[str, str]()
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        chosen.setdefault(fold(text), text)
    return {text: chosen[fold(text)] for text in counts}


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts B2 before B10."""
    parts = re.split(r"(\d+)", fold(path.name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def numbers_in(files: Sequence[Path]) -> list[int] | None:
    """The one number in which the names differ, if there is such a number and no two names share it."""
    names = [re.split(r"(\d+)", fold(file.name)) for file in files]
    if len({tuple(parts[::2]) for parts in names}) != 1:
        return None
    columns = zip(*(map(int, parts[1::2]) for parts in names), strict=True)
    varying = [list(column) for column in columns if len(set(column)) > 1]
    return varying[0] if len(varying) == 1 and len(set(varying[0])) == len(files) else None


def visible_children(folder: Path) -> list[Path]:
    hidden = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
    return sorted((path for path in folder.iterdir() if not path.name.startswith(hidden)), key=natural_order)


def locate(written: str, folder: Path) -> Path:
    """The file that a list in `folder` means, also if the list was written on Windows. It need not exist."""
    slashed = Path(written.replace("\\", "/"))
    plain = folder / slashed
    if plain.exists():
        return plain
    windows = PureWindowsPath(written)
    if not windows.drive:
        return _ignoring_case(folder, slashed.parts) or plain
    # The drive is another computer's. The end of the path still tells where the file lies beside the list.
    tails = (windows.parts[start:] for start in range(1, len(windows.parts)))
    return next(filter(None, (_ignoring_case(folder, tail) for tail in tails)), plain)


def _ignoring_case(path: Path, parts: tuple[str, ...]) -> Path | None:
    for part in parts:
        if (path / part).exists():
            path /= part
            continue
        matches = _by_folded_name(path, path.stat().st_mtime_ns).get(fold(part), []) if path.is_dir() else []
        if len(matches) != 1:
            return None
        path /= matches[0]
    return path


@lru_cache(maxsize=256)
def _by_folded_name(folder: Path, modified: int) -> dict[str, list[str]]:
    """Remembered until the folder changes, because a list asks once for each of its rows."""
    names: dict[str, list[str]] = {}
    for child in folder.iterdir():
        names.setdefault(fold(child.name), []).append(child.name)
    return names
