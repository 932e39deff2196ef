"""Find the scans among files, folders and datasets."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from angus_oct.datasets.listings import is_list, lists_in, read_listing
from angus_oct.datasets.study import read_study
from angus_oct.errors import InputError
from angus_oct.io.folders import absolute, no_scan, only_scan, scans_in_files, scans_in_folder
from angus_oct.io.formats import READERS
from angus_oct.io.naming import named_below, with_unique_names
from angus_oct.io.paths import PathLike, suffix_of, visible_children
from angus_oct.io.source import ScanSource, StudyEntry

MASK_FOLDERS = {"label", "labels", "labelstr", "labelsts", "mask", "masks"}

logger = logging.getLogger(__name__)


def find_scans(
    inputs: PathLike | Iterable[PathLike], *, exclude: PathLike | Iterable[PathLike] | None = None
) -> list[ScanSource]:
    """List each scan in the inputs once, under a name of its own.

    Finding nothing at all is an error. A broken file, or a missing or empty input beside good ones, is listed and fails
    when it is read, so that it does not stop the others.

    Args:
        inputs: scan files, export folders, folders to search, study lists, and datasets, which give their images.
        exclude: folders that a search does not enter, such as the output folder.
    """
    paths = _paths(inputs)
    excluded = {path.resolve() for path in _paths(exclude or ())}
    sources = scans_in_files([path for path in paths if not path.is_dir() and not is_list(path)])
    for path in paths:
        if path.is_dir():
            found = list(_search(path, skip=set(excluded))) or [no_scan(path)]
            sources += [source if source.entry else named_below(source, path) for source in found]
        elif is_list(path):
            sources += _listed(path)
    if not any(source.files for source in sources):
        missing = [source.path for source in sources if not source.path.exists()]
        cause = f"{missing[0]} does not exist" if missing else f"the formats are DICOM, {', '.join(READERS)}"
        raise InputError(f"No scan was found in {', '.join(map(str, paths)) or 'an empty list of inputs'}: {cause}")
    distinct: dict[tuple[object, ...], ScanSource] = {}
    for source in sources:
        key = source.files or source.path, source.series
        if key not in distinct or (source.entry and not distinct[key].entry):
            distinct[key] = source
    return with_unique_names([replace(source, among_others=len(distinct) > 1) for source in distinct.values()])


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    texts = [given] if isinstance(given, str | Path) else list(given)
    if "" in texts:  # Path("") is the current folder, which nobody means by leaving a setting empty
        raise InputError("A path is empty: name a scan, a folder or a dataset")
    return list(dict.fromkeys(absolute(Path(text)) for text in texts))


def _search(folder: Path, *, skip: set[Path]) -> Iterator[ScanSource]:
    skip.add(folder.resolve())  # links may lead in a circle
    try:
        children = visible_children(folder)
    except PermissionError:
        yield no_scan(folder)
        return
    if {"measurements.json", "labels.nii.gz"} <= {child.name for child in children}:
        return
    if lists := lists_in(folder):
        for path in lists:
            logger.warning("%s is a dataset: only the scans that %s lists are taken from it", folder, path.name)
            yield from _listed(path)
        return
    yield from scans_in_folder(folder)
    for child in children:
        if child.is_dir() and child.name.lower() not in MASK_FOLDERS and child.resolve() not in skip:
            yield from _search(child, skip=skip)


def _listed(path: Path) -> list[ScanSource]:
    if suffix_of(path) != ".json":
        return read_study(path)
    return [replace(only_scan(row.image), entry=StudyEntry()) for row in read_listing(path).rows]
