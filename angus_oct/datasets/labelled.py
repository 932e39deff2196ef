"""Read a labelled dataset and check it, so that no fault waits until training is under way."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from angus_oct.datasets.classes import parse_classes, parse_ignored, select_classes, ungraded_values
from angus_oct.datasets.listings import read_listing
from angus_oct.datasets.listings.listing import Row
from angus_oct.datasets.mask_formats import mask_files
from angus_oct.datasets.masks import NOT_GRADED, WHITES, Contents, MaskPath, PartlyGraded, load_mask
from angus_oct.datasets.placing import Grid
from angus_oct.errors import InputError
from angus_oct.io.folders import absolute, only_scan
from angus_oct.io.geometry import numbered_steps
from angus_oct.io.naming import with_unique_names
from angus_oct.io.paths import PathLike, fold, numbers_in
from angus_oct.io.reading import read_header, read_scan
from angus_oct.io.source import ScanSource
from angus_oct.io.spacing import settle_spacing


@dataclass(frozen=True, kw_only=True)
class LabelledDataset:
    """Scans with their masks.

    Attributes:
        classes: the names of the labels 1 to M.
        items: for each scan its image (a `ScanSource`), label (a path), label_values (the label for each value
            that its mask stores), name, patient, split and group.
        value_counts: for each scan's name, how many graded pixels of its mask have each stored value other than 0.
    """

    classes: list[str]
    items: list[dict[str, Any]]
    value_counts: dict[str, dict[int, int]]


class _Checked(NamedTuple):
    label: MaskPath
    contents: Contents


def read_dataset(path: PathLike, classes: str | Sequence[str] | None = None) -> LabelledDataset:
    """Read a CSV, a MONAI datalist, a RETOUCH folder or an nnU-Net raw folder.

    Args:
        classes: names, which select among the dataset's own if it has any and else stand for the values 1, 2, ...;
            or NAME=VALUE[+VALUE]. By default, all. ignore=VALUE marks what was not graded.
    """
    if not path:
        raise InputError("No dataset is given")
    chosen, ignored = parse_classes(classes), parse_ignored(classes)
    listing = read_listing(absolute(Path(path)))
    if listing.missing_columns:
        raise InputError(f"{path} has no column named {' or '.join(listing.missing_columns)}")
    sources = [only_scan(row.image) for row in listing.rows]
    _refuse(path, _list_problems(listing.rows, sources))
    pairs = zip(listing.rows, with_unique_names(sources), strict=True)
    labelled = [(row, source) for row, source in pairs if row.label or row.split != "test"]
    if not labelled:
        raise InputError(f"{path} lists no labelled scans")

    white_is_ungraded = not ungraded_values(ignored, listing.label_names).isdisjoint(WHITES)
    with ThreadPoolExecutor(2) as pool:  # each holds a whole mask
        outcomes = list(pool.map(lambda pair: _check_files(*pair, white_is_ungraded=white_is_ungraded), labelled))
    _refuse(path, [outcome for outcome in outcomes if isinstance(outcome, str)])
    masks = [outcome for outcome in outcomes if isinstance(outcome, _Checked)]
    contents = {mask.label: mask.contents for mask in masks}
    names, labels = select_classes(chosen, ignored=ignored, named=listing.label_names, masks=contents)
    if not names:
        raise InputError(f"The masks of {path} name no class of lesion")

    spellings: dict[str, str | None] = {}
    items: list[dict[str, Any]] = [
        {
            "image": source,
            "label": mask.label,
            "label_values": labels[mask.label],
            "name": source.name,
            "patient": spellings.setdefault(f"patient {fold(row.patient or '')}", row.patient),
            "split": row.split,
            "group": spellings.setdefault(f"group {fold(row.group or '')}", row.group),
        }
        for (row, source), mask in zip(labelled, masks, strict=True)
    ]
    value_counts = {
        item["name"]: _graded(mask.contents.counts, item["label_values"])
        for item, mask in zip(items, masks, strict=True)
    }
    return LabelledDataset(classes=names, items=items, value_counts=value_counts)


def _graded(counts: dict[int, int], labels: dict[int, int]) -> dict[int, int]:
    return {value: count for value, count in counts.items() if labels.get(value) != NOT_GRADED}


def _list_problems(rows: list[Row], sources: list[ScanSource]) -> list[str]:
    problems = []
    first_with_image: dict[str, Row] = {}
    first_of_patient: dict[str, Row] = {}
    for row, source in zip(rows, sources, strict=True):
        if (other := first_with_image.setdefault(os.path.realpath(source.path), row)) is not row:
            problems.append(f"{row.place}: {source.path.name} is listed twice, first in {other.place}")
        if row.patient is None:
            problems.append(f"{row.place}: no patient is given, and scans are split by patient")
            continue
        other = first_of_patient.setdefault(fold(row.patient), row)
        if (splits := (other.split or "train", row.split or "train"))[0] != splits[1]:
            problems.append(f"{row.place}: patient {row.patient} is in two splits, {' and '.join(splits)}")
    return problems


def _check_files(row: Row, source: ScanSource, *, white_is_ungraded: bool) -> _Checked | str:
    """What a row's mask holds, or the problem with its files."""
    try:
        if row.label is None:
            raise InputError("no label is given")
        if row.label == row.image:
            raise InputError(f"{row.label} is given as both the image and the label")
        label = absolute(row.label) if row.graded is None else PartlyGraded(absolute(row.label), row.graded)
        grid = _grid(source, is_partly_graded=row.graded is not None)
        _, contents = load_mask(label, grid, white_is_ungraded=white_is_ungraded)
        if row.label.is_dir() and source.path.is_dir() and row.graded is None:
            _check_numbers(row.label, source)
    except InputError as error:
        return f"{row.place}: {error}"
    return _Checked(label, contents)


def _grid(source: ScanSource, *, is_partly_graded: bool) -> Grid:
    """From the header, unless B-scans have to be counted: only the pixels tell along which axis they lie."""
    if is_partly_graded:
        return replace(Grid.of(read_scan(source)), source=source)
    header = read_header(source)
    info = settle_spacing(header.through(header.view) if header.view else header, None)
    return Grid(shape=header.shape, info=info, source=source)


def _check_numbers(label: Path, source: ScanSource) -> None:
    """Two folders with as many pictures are still out of step if each lacks another number."""
    own, scans = numbers_in(mask_files(label)), numbers_in(source.files)
    if own and scans and own[0] == scans[0] and numbered_steps(own) != numbered_steps(scans):
        mask, bscan = next(pair for pair in zip(own, scans, strict=False) if pair[0] != pair[1])
        raise InputError(f"{label}: the mask numbered {mask} would lie on the B-scan numbered {bscan}")


def _refuse(path: PathLike, problems: list[str]) -> None:
    if problems:
        raise InputError("\n  ".join([f"The dataset {path} cannot be used:", *problems]))
