"""Read a labelled dataset and check it, so that no fault waits until training is under way."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from angus_oct.datasets.classes import parse_classes, select_classes
from angus_oct.datasets.image_masks import merge_palette
from angus_oct.datasets.listings import read_listing
from angus_oct.datasets.listings.listing import Row
from angus_oct.datasets.masks import load_mask
from angus_oct.errors import InputError
from angus_oct.io.folders import absolute, only_scan
from angus_oct.io.naming import with_unique_names
from angus_oct.io.paths import PathLike, fold
from angus_oct.io.reading import naming_the_file, read_header
from angus_oct.io.source import ScanSource
from angus_oct.io.spacing import settle_spacing

MAX_PROBLEMS_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class LabelledDataset:
    """Scans with their masks.

    Attributes:
        classes: the names of the labels 1 to M.
        items: for each scan its image (a `ScanSource`), label (a path), label_values (the label for each stored
            value), name, patient, split and group.
        value_counts: for each scan's name, how many pixels of its mask have each stored value other than 0.
    """

    classes: list[str]
    items: list[dict[str, Any]]
    value_counts: dict[str, dict[int, int]]


class _Checked(NamedTuple):
    label: Path
    counts: dict[int, int]
    palette: dict[int, int]


def read_dataset(path: PathLike, classes: str | Sequence[str] | None = None) -> LabelledDataset:
    """Read a CSV, a MONAI datalist, a RETOUCH folder or an nnU-Net raw folder.

    Args:
        classes: names, which select among the dataset's own if it has any and else stand for the values 1, 2, ...;
            or NAME=VALUE[+VALUE]. By default, all.
    """
    if not path:
        raise InputError("No dataset is given")
    chosen = parse_classes(classes)
    listing = read_listing(absolute(Path(path)))
    if listing.missing_columns:
        raise InputError(f"{path} has no column named {' or '.join(listing.missing_columns)}")
    sources = [only_scan(row.image) for row in listing.rows]
    _refuse(path, _list_problems(listing.rows, sources))
    pairs = zip(listing.rows, with_unique_names(sources), strict=True)
    labelled = [(row, source) for row, source in pairs if row.label or row.split != "test"]
    if not labelled:
        raise InputError(f"{path} lists no labelled scans")

    with ThreadPoolExecutor(2) as pool:  # each holds a whole mask
        outcomes = list(pool.map(lambda pair: _check_files(*pair), labelled))
    _refuse(path, [outcome for outcome in outcomes if isinstance(outcome, str)])
    masks = [outcome for outcome in outcomes if isinstance(outcome, _Checked)]
    found = {mask.label: list(mask.counts) for mask in masks}
    selected = select_classes(chosen, named=listing.label_names, found=found)
    if len({value for values in found.values() for value in values}) > 1 or len(selected) > 1:
        _check_palettes(masks)

    label_values = {value: label for label, values in enumerate(selected.values(), 1) for value in values}
    spellings: dict[str, str | None] = {}
    items = [
        {
            "image": source,
            "label": mask.label,
            "label_values": label_values,
            "name": source.name,
            "patient": spellings.setdefault(f"patient {fold(row.patient or '')}", row.patient),
            "split": row.split,
            "group": spellings.setdefault(f"group {fold(row.group or '')}", row.group),
        }
        for (row, source), mask in zip(labelled, masks, strict=True)
    ]
    value_counts = {source.name: mask.counts for (_, source), mask in zip(labelled, masks, strict=True)}
    return LabelledDataset(classes=list(selected), items=items, value_counts=value_counts)


def _list_problems(rows: list[Row], sources: list[ScanSource]) -> list[str]:
    problems = []
    first_with_image: dict[Path, Row] = {}
    first_of_patient: dict[str, Row] = {}
    for row, source in zip(rows, sources, strict=True):
        if (other := first_with_image.setdefault(source.path.resolve(), row)) is not row:
            problems.append(f"{row.place}: {source.path.name} is listed twice, first in {other.place}")
        if row.patient is None:
            problems.append(f"{row.place}: no patient is given, and scans are split by patient")
            continue
        other = first_of_patient.setdefault(fold(row.patient), row)
        if (splits := (other.split or "train", row.split or "train"))[0] != splits[1]:
            problems.append(f"{row.place}: patient {row.patient} is in two splits, {' and '.join(splits)}")
    return problems


def _check_files(row: Row, source: ScanSource) -> _Checked | str:
    """What a row's mask holds, or the problem with its files."""
    try:
        if row.label is None:
            raise InputError("no label is given")
        if row.label == row.image:
            raise InputError(f"{row.label} is given as both the image and the label")
        header = read_header(source)
        mask = load_mask(row.label, shape=header.shape, spacing=settle_spacing(header, None).spacing_mm)
    except InputError as error:
        return f"{row.place}: {error}"
    return _Checked(absolute(row.label), mask.counts, mask.palette)


def _check_palettes(masks: list[_Checked]) -> None:
    palette: dict[int, int] = {}
    for mask in masks:
        with naming_the_file(mask.label):
            merge_palette(palette, mask.palette)


def _refuse(path: PathLike, problems: list[str]) -> None:
    if problems:
        hidden = len(problems) - MAX_PROBLEMS_SHOWN
        lines = problems[:MAX_PROBLEMS_SHOWN] + ([f"and {hidden} more"] if hidden > 0 else [])
        raise InputError("\n  ".join([f"The dataset {path} cannot be used:", *lines]))
