"""Find the scans among files, folders and datasets."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from angus_oct.datasets.listings import is_list, lists_in, read_listing
from angus_oct.datasets.study import read_study
from angus_oct.errors import InputError
from angus_oct.io.folders import absolute, no_scan, only_scan, scans_in_files, scans_in_folder
from angus_oct.io.formats import PICTURES, READERS
from angus_oct.io.naming import named_below, with_unique_names
from angus_oct.io.paths import PathLike, suffix_of, visible_children
from angus_oct.io.source import ScanSource, StudyEntry

MASK_FOLDERS = {"label", "labels", "labelstr", "labelsts", "mask", "masks"}
RESULT_FOLDERS = ({"measurements.json", "labels.nii.gz"}, {"result.json", "anomaly.nii.gz"})
MOST_NAMED = 5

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
    excluded = {Path(os.path.realpath(path)) for path in _paths(exclude or ())}
    sources = scans_in_files([path for path in paths if not path.is_dir() and not is_list(path)])
    passed_over: list[Path] = []
    for path in paths:
        if path.is_dir():
            found = list(_search(path, skip=set(excluded), passed_over=passed_over)) or [no_scan(path)]
            sources += [source if source.entry else named_below(source, path) for source in found]
        elif is_list(path):
            sources += _listed(path)
    _say("Passed over as photographs or masks (to read one, name it)", [str(file) for file in passed_over])
    if not any(source.files for source in sources):
        missing = [source.path for source in sources if not source.path.exists()]
        cause = f"{missing[0]} does not exist" if missing else f"the formats are DICOM, {', '.join(READERS)}"
        raise InputError(f"No scan was found in {', '.join(map(str, paths)) or 'an empty list of inputs'}: {cause}")
    distinct: dict[tuple[object, ...], ScanSource] = {}
    for source in sources:
        key = source.files or source.path, source.series
        if key not in distinct or (source.entry and not distinct[key].entry):
            distinct[key] = source
    sources = with_unique_names([replace(source, among_others=len(distinct) > 1) for source in distinct.values()])
    stacks = [source for source in sources if source.files[1:] and READERS.get(suffix_of(source.files[0])) is PICTURES]
    _say("Pictures were stacked into volumes", [f"{source.name} ({len(source.files)} B-scans)" for source in stacks])
    return sources


def _say(what: str, cases: list[str]) -> None:
    """One line, however large the cohort."""
    if cases:
        more = f" and {len(cases) - MOST_NAMED} more" if len(cases) > MOST_NAMED else ""
        logger.warning("%s: %s%s", what, ", ".join(cases[:MOST_NAMED]), more)


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    texts = [given] if isinstance(given, str | Path) else list(given)
    if "" in texts:  # Path("") is the current folder, which nobody means by leaving a setting empty
        raise InputError("A path is empty: name a scan, a folder or a dataset")
    return list(dict.fromkeys(absolute(Path(text)) for text in texts))


def _search(folder: Path, *, skip: set[Path], passed_over: list[Path]) -> Iterator[ScanSource]:
    skip.add(folder.resolve())  # links may lead in a circle
    try:
        children = visible_children(folder)
    except PermissionError:
        yield no_scan(folder)
        return
    names = {child.name for child in children}
    if any(files <= names for files in RESULT_FOLDERS):
        return
    if lists := lists_in(folder):
        for path in lists:
            logger.warning("%s is a dataset: only the scans that %s lists are taken from it", folder, path.name)
            yield from _listed(path)
        return
    yield from scans_in_folder(folder, passed_over=passed_over)
    for child in children:
        if child.is_dir() and child.name.lower() not in MASK_FOLDERS and child.resolve() not in skip:
            yield from _search(child, skip=skip, passed_over=passed_over)


def _listed(path: Path) -> list[ScanSource]:
    if suffix_of(path) != ".json":
        return read_study(path)
    return [replace(only_scan(row.image), entry=StudyEntry()) for row in read_listing(path).rows]
