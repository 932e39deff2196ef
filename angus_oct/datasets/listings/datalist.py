"""A MONAI (Decathlon) datalist: JSON with lists of images and labels under training, validation and test."""

import json
import os
from pathlib import Path
from typing import Any

from angus_oct.datasets.listings.listing import SPLITS, Listing, Row, parse_graded
from angus_oct.datasets.study_cells import text_of, tidy
from angus_oct.errors import InputError
from angus_oct.io.paths import locate
from angus_oct.io.tables import read_text


def load(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    return _lower_keys(content) if isinstance(content, dict) else {"training": content}


def read(path: Path) -> Listing:
    content = load(path)
    sections = {key: content[key] for key in SPLITS if isinstance(content.get(key), list)}
    if not sections:
        raise InputError(f"{path} has no list of scans under training, validation or test")
    rows = [
        _row(entry, path.parent, place=f"{path}, entry {number} of {key}", split=SPLITS[key])
        for key, entries in sections.items()
        for number, entry in enumerate(entries, 1)
    ]
    return Listing(rows=rows, label_names=label_names(content, path))


def label_names(content: dict[str, Any], path: Path) -> dict[str, tuple[int, ...]] | None:
    """From {"1": "irf"}, as the Decathlon has it, or from {"irf": 1} and {"fluid": [1, 2]}, as nnU-Net does."""
    labels = content.get("labels")
    if not labels:
        return None
    try:
        pairs = [(value, key) if key.isdecimal() else (key, value) for key, value in labels.items()]
        names = {str(name): tuple(map(int, value if isinstance(value, list) else [value])) for name, value in pairs}
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f'{path}: "labels" must pair names with whole numbers, not {labels!r}') from error
    return {name: values for name, values in sorted(names.items(), key=lambda pair: pair[1]) if any(values)}


def _row(entry: Any, folder: Path, *, place: str, split: str) -> Row:
    fields = _lower_keys(entry) if isinstance(entry, dict) else {"image": entry}
    image, label = (_path(fields.get(key), folder, place=place) for key in ("image", "label"))
    if image is None:
        raise InputError(f"{place} names no image")
    group = "" if fields.get("group") is None else tidy(str(fields["group"]))
    patient = text_of(fields.get("patient")) or os.path.relpath(image, folder)  # the format has no patients of its own
    graded = parse_graded("" if fields.get("graded") is None else str(fields["graded"]), place=place)
    return Row(place=place, image=image, label=label, patient=patient, split=split, group=group or None, graded=graded)


def _path(value: Any, folder: Path, *, place: str) -> Path | None:
    if isinstance(value, list) and len(value) == 1:  # a list of channels
        value = value[0]
    if value and not isinstance(value, str):
        raise InputError(f"{place}: expected one path, not {value!r}")
    return locate(value.strip(), folder) if value else None


def _lower_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in fields.items()}
