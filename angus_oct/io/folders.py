"""Tell which files make up which scans."""

import os
from dataclasses import replace
from pathlib import Path

from angus_oct.errors import InputError
from angus_oct.io.formats import DICOM, HEIDELBERG_XML, PICTURES, dicom_files, format_of, heidelberg_xml
from angus_oct.io.naming import name_of, with_unique_names
from angus_oct.io.paths import visible_children
from angus_oct.io.series import sort_pictures
from angus_oct.io.source import ScanSource
from angus_oct.io.strays import is_mask_volume, named_as_strays


def only_scan(path: Path) -> ScanSource:
    """The scan that a file or an export folder holds. One that is missing fails when it is read."""
    path = absolute(path)
    sources = (scans_in_folder(path) if path.is_dir() else scans_in_files([path])) or [no_scan(path)]
    if len(sources) > 1:
        names = ", ".join(source.name for source in sources[:3])
        rule = ". Pictures form a volume if they are numbered, share a size, and neighbours look alike"
        is_pictures = format_of(sources[0].path) is PICTURES
        raise InputError(
            f"{path}: one scan is expected, but it holds {len(sources)} ({names}, ...){rule * is_pictures}"
        )
    return with_unique_names(sources)[0]


def no_scan(path: Path) -> ScanSource:
    return ScanSource(name=name_of(path), path=path, files=())


def absolute(path: Path) -> Path:
    """Without "..", but with its links kept: a link's name is the one that the user chose."""
    return Path(os.path.normpath(path.expanduser().absolute()))


def scans_in_files(files: list[Path]) -> list[ScanSource]:
    """The scans in files that were named one by one. A file that holds none is listed too, and fails when read."""
    dicoms = [file for file in files if file.is_file() and format_of(file) is DICOM]
    sources = _dicom_scans(dicoms)
    used = {file for source in sources for file in source.files}
    return sources + [source for file in files if file not in used for source in _file_scans(file)]


def scans_in_folder(folder: Path, *, passed_over: list[Path] | None = None) -> list[ScanSource]:
    """The scans that lie directly in a folder, without files of other kinds, masks, photographs and results.

    Args:
        passed_over: gets the files that were left out for what they show, and not for their names.
    """
    children = visible_children(folder)
    broken = [path for path in children if not path.exists() and (not path.suffix or format_of(path))]
    files = [path for path in children if path.is_file()]
    named = named_as_strays(files)
    kinds = {file: kind for file in files if file not in named and (kind := format_of(file))}

    exports, pictures, dicoms = (
        [file for file in kinds if kinds[file] is kind] for kind in (HEIDELBERG_XML, PICTURES, DICOM)
    )
    for export in exports:
        pictures = heidelberg_xml.other_pictures(export, pictures)
    sources = [source for export in exports for source in _file_scans(export)]
    if len(exports) == 1:  # its own name is a random number
        sources = [replace(source, name=_series_name(folder.name, source.series)) for source in sources]
    sources += _dicom_scans(dicoms)

    found = sort_pictures(pictures)
    sources += _sources(folder, {key or "0": tuple(members) for key, members in found.volumes.items()})
    others = [file for file in kinds if kinds[file] not in (HEIDELBERG_XML, PICTURES, DICOM)]
    singles = [source for file in found.singles + others for source in _file_scans(file)]
    masks = dict.fromkeys(filter(is_mask_volume, singles))
    if passed_over is not None:
        passed_over += found.strays + [source.path for source in masks]
    return sources + [source for source in singles if source not in masks] + [no_scan(path) for path in broken]


def _file_scans(file: Path) -> list[ScanSource]:
    if not file.is_file():
        return [no_scan(file)]
    try:
        series = kind.list_series(file) if (kind := format_of(file)) else {}
    except Exception:  # reading meets the same fault, and reports it for this scan alone
        series = {}
    return _sources(file, series or {"": (file,)})


def _dicom_scans(files: list[Path]) -> list[ScanSource]:
    sources = []
    for acquisition in dicom_files.group_files(files):
        members = next(iter(acquisition.values()))
        sources += _sources(members[0] if len(members) == 1 else members[0].parent, acquisition)
    return sources


def _sources(path: Path, series: dict[str, tuple[Path, ...]]) -> list[ScanSource]:
    keys = {key: key if len(series) > 1 else None for key in series}
    return [
        ScanSource(name=_series_name(name_of(path), keys[key]), path=path, files=files, series=keys[key])
        for key, files in series.items()
    ]


def _series_name(name: str, series: str | None) -> str:
    return f"{name}_{series}" if series else name
