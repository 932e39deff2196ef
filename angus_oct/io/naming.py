"""The names of scans, which become the names of their result folders."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from angus_oct.io.formats import READERS
from angus_oct.io.paths import fold, suffix_of
from angus_oct.io.source import ScanSource

MAX_BYTES = 180  # disks allow 255, which leaves room for a counter and for temporary names
UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|summary\.csv", re.IGNORECASE)


def name_of(path: Path) -> str:
    """A folder's name, or a file's without the format's extension. Other dots stay: DICOM names are full of them."""
    if path.name.lower() == "oct.mhd":  # RETOUCH calls every scan that
        return path.parent.name
    suffix = suffix_of(path)
    return path.name[: -len(suffix)] if suffix in READERS and not path.is_dir() else path.name


def with_unique_names(sources: list[ScanSource]) -> list[ScanSource]:
    """Make the names safe and distinct: by the nearest folder that differs, else by extension, else by a counter."""
    rivals: dict[str, list[ScanSource]] = {}
    for source in sources:
        rivals.setdefault(fold(_safe(source.name)), []).append(source)
    names = {group[0]: _safe(group[0].name) for group in rivals.values() if len(group) == 1}
    taken = Counter(fold(name) for name in names.values())
    for group in (group for group in rivals.values() if len(group) > 1):
        group.sort(key=lambda source: (source.path, source.series or ""))  # whatever the order of the inputs
        for source, wanted in zip(group, _told_apart(group), strict=True):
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
        for level in range(1, max(map(len, folders)) + 1)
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
        names.append(_safe("_".join(filter(None, (*prefix, source.name, extension)))))
    return names


def _safe(name: str) -> str:
    name = UNSAFE.sub("_", name).encode()[:MAX_BYTES].decode(errors="ignore").strip(". ") or "scan"
    return f"_{name}" if RESERVED.fullmatch(name) else name
