"""Tell which files make up which scans."""

import os
import re
from dataclasses import replace
from pathlib import Path

from angus_oct.errors import InputError
from angus_oct.io.formats import dicom, dicom_files, heidelberg_e2e, heidelberg_xml, images, itk, reader_of
from angus_oct.io.naming import name_of, with_unique_names
from angus_oct.io.paths import fold, visible_children
from angus_oct.io.source import ScanSource

RESULTS_AND_MASKS = re.compile(
    r"(labels?|mask|anomaly|score|layers|uncertainty)\.nii(\.gz)?|overlay\.png|reference\.mhd"
)
MASK_ENDING = re.compile(r"[_.-](masks?|labels?|seg|segmentation|gt)$")


def only_scan(path: Path) -> ScanSource:
    """The scan that a file or an export folder holds. One that is missing fails when it is read."""
    path = absolute(path)
    sources = (scans_in_folder(path) if path.is_dir() else scans_in_files([path])) or [no_scan(path)]
    if len(sources) > 1:
        names = ", ".join(source.name for source in sources[:3])
        raise InputError(f"{path}: one scan is expected, but it holds {len(sources)} ({names}, ...)")
    return with_unique_names(sources)[0]


def no_scan(path: Path) -> ScanSource:
    return ScanSource(name=name_of(path), path=path, files=())


def absolute(path: Path) -> Path:
    """Without "..", but with its links kept: a link's name is the one that the user chose."""
    return Path(os.path.normpath(path.expanduser().absolute()))


def scans_in_files(files: list[Path]) -> list[ScanSource]:
    """The scans in files that were named one by one. A file that holds none is listed too, and fails when read."""
    dicoms = [file for file in files if file.is_file() and reader_of(file) is dicom.read]
    sources = _dicom_scans(dicoms)
    used = {file for source in sources for file in source.files}
    return sources + [source for file in files if file not in used for source in _file_scans(file)]


def scans_in_folder(folder: Path) -> list[ScanSource]:
    """The scans that lie directly in a folder. Files of other kinds, masks and results are passed over."""
    files = [path for path in visible_children(folder) if path.is_file() or not path.exists()]
    readers = {file: reader for file in _without_masks(files) if (reader := reader_of(file))}

    exports = [file for file in readers if readers[file] is heidelberg_xml.read and heidelberg_xml.is_export(file)]
    pictures = [file for file in readers if readers[file] is images.read]
    for export in exports:
        pictures = heidelberg_xml.other_pictures(export, pictures)
    sources = [source for export in exports for source in _file_scans(export)]
    if len(exports) == 1:  # its own name is a random number
        sources = [replace(source, name=_series_name(folder.name, source.series)) for source in sources]

    sources += _dicom_scans([file for file in readers if readers[file] is dicom.read])
    if images.form_a_volume(pictures):
        sources.append(ScanSource(name=folder.name, path=folder, files=tuple(pictures)))
        pictures = []
    others = [file for file in readers if readers[file] not in (heidelberg_xml.read, images.read, dicom.read)]
    return sources + [source for file in pictures + others for source in _file_scans(file)]


def _without_masks(files: list[Path]) -> list[Path]:
    names = {file: fold(name_of(file)) for file in files}
    known = set(names.values())
    return [
        file
        for file, name in names.items()
        if not RESULTS_AND_MASKS.fullmatch(file.name.lower())
        and not (MASK_ENDING.search(name) and MASK_ENDING.sub("", name) in known)
    ]


def _file_scans(file: Path) -> list[ScanSource]:
    if not file.is_file():
        return [no_scan(file)]
    reader = reader_of(file)
    series: dict[str, tuple[Path, ...]] = {}
    try:
        if reader is heidelberg_xml.read:
            series = heidelberg_xml.list_series(file)
        elif reader is heidelberg_e2e.read:
            series = heidelberg_e2e.list_series(file)
        elif reader is itk.read:
            series = {"": (file, *itk.data_files(file))}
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
