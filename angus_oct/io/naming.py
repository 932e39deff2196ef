"""The names of scans, which become the names of their result folders."""

import hashlib
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from angus_oct.io.formats import READERS
from angus_oct.io.formats.fields import parse_laterality
from angus_oct.io.paths import fold, suffix_of
from angus_oct.io.source import ScanSource

EYES = {"R": "OD", "L": "OS"}
MAX_BYTES = 180  # disks allow 255, which leaves room for a counter and for temporary names
UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|summary\.csv|index\.html|methods\.txt|_outdated", re.I)
RETOUCH_SCAN = re.compile(r"(TRAIN|TEST)\d{3}")  # numbered across its vendors' folders
EYE_OR_VISIT = re.compile(
    r"([\W_]*(o[ds]|[lr]e?|(left|right)([\W_]?eye)?|baseline|screening|follow[\W_]?up([\W_]?\d+)?"
    r"|(visit|day|week|month|year|[vdwm])[\W_]?\d{1,3}|\d{4}-\d\d-\d\d)(?![^\W_]))+",
    re.IGNORECASE,
)


def name_of(path: Path) -> str:
    """A folder's name, or a file's without the format's extension. Other dots stay: DICOM names are full of them."""
    if path.name.lower() == "oct.mhd":  # RETOUCH calls every scan that
        return path.parent.name
    suffix = suffix_of(path)
    return path.name[: -len(suffix)] if suffix in READERS and not path.is_dir() else path.name


def eye_in_name(source: ScanSource, *, letters: bool = False) -> str | None:
    """The eye that a scan's file is named after, or else its folder. It may contradict an eye, but never gives one.

    Args:
        letters: count L and R too, which on their own may be somebody's initials.
    """
    file = source.files[0] if source.files else source.path
    is_own_folder = source.path == file.parent or EYE_OR_VISIT.fullmatch(file.parent.name)
    for name in (name_of(file), file.parent.name if is_own_folder else ""):
        words = [word for word in re.findall(r"[^\W\d_]+", name) if letters or len(word) > 1]
        if sides := {side for word in words if (side := parse_laterality(word.upper().removesuffix("EYE")))}:
            return sides.pop() if len(sides) == 1 else None
    return None


def named_below(source: ScanSource, top: Path) -> ScanSource:
    """Name a scan by its path below the folder that was searched, whatever else lies there: P01_baseline_OD.

    Folders that tell only the eye and the visit also take the names of those above, up to one that tells more.
    """
    folder = source.path if source.path.is_dir() else source.path.parent
    if not folder.is_relative_to(top) or RETOUCH_SCAN.fullmatch(source.name):
        return source
    parts = folder.parts[1:]
    # An export is already named after its folder, and many files repeat their folders' names.
    end = next(at for at in range(len(parts) + 1) if f"{source.name}_".startswith("".join(f"{p}_" for p in parts[at:])))
    start = min(len(top.parts) - 1, end)
    while 0 < start < len(parts) and all(map(EYE_OR_VISIT.fullmatch, parts[start:])):
        start -= 1
    return replace(source, name="_".join((*parts[start:end], source.name)))


def with_unique_names(sources: list[ScanSource]) -> list[ScanSource]:
    """Make the names safe and distinct: by the nearest folder that differs, else by extension, else by a counter.

    Names from a study list only ever get a counter, in the order of its rows.
    """
    rivals: dict[str, list[ScanSource]] = {}
    for source in sources:
        rivals.setdefault(fold(safe_name(source.name)), []).append(source)
    names = {group[0]: safe_name(group[0].name) for group in rivals.values() if len(group) == 1}
    taken = Counter(fold(name) for name in names.values())
    for group in (group for group in rivals.values() if len(group) > 1):
        listed = {source: source.name for source in group if source.entry and source.entry.name}
        others = sorted((s for s in group if s not in listed), key=lambda source: (source.path, source.series or ""))
        for source, wanted in (listed | dict(zip(others, _told_apart(others), strict=True))).items():
            name = wanted
            while taken[fold(name)]:
                taken[fold(wanted)] += 1
                name = f"{wanted}-{taken[fold(wanted)]}"
            taken[fold(name)] += 1
            names[source] = name
    return [replace(source, name=names[source]) for source in sources]


def _told_apart(group: list[ScanSource]) -> list[str]:
    folders = [source.path.parent.parts for source in group]
    differing = [
        level
        for level in range(1, max(map(len, folders), default=0) + 1)
        if len({fold(parts[-level]) if level <= len(parts) else "" for parts in folders}) > 1
    ]
    prefixes: list[tuple[str, ...]] = [() for _ in group]
    for level in differing:
        if len(set(prefixes)) < len(set(folders)):
            prefixes = [parts[-level:][:1] + prefix for parts, prefix in zip(folders, prefixes, strict=True)]
    shared = Counter(prefixes)
    names = []
    for source, prefix in zip(group, prefixes, strict=True):
        extension = suffix_of(source.path)[1:].split(".")[0] if shared[prefix] > 1 else ""
        names.append(safe_name("_".join(filter(None, (*prefix, source.name, extension)))))
    return names


def safe_name(name: str) -> str:
    """A name that every disk takes. A long one ends in a digest, so that what was cut off still tells it apart."""
    encoded = UNSAFE.sub("_", name).encode()
    if len(encoded) > MAX_BYTES:
        encoded = encoded[: MAX_BYTES - 9] + f"_{hashlib.sha256(encoded).hexdigest()[:8]}".encode()
    name = encoded.decode(errors="ignore").strip(". ") or "scan"
    return f"_{name}" if RESERVED.fullmatch(name) else name
