"""A JSON note in the files that we write, for what their formats have no field for, such as the eye."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.geometry import is_even
from angus_oct.io.header import Header
from angus_oct.io.scan import ScanInfo
from angus_oct.io.view import View

KEY = "angus_oct"
FORMAT_VERSION = 1
FIELDS = (
    "pattern",
    "laterality",
    "lateral_direction",
    "bscan_direction",
    "region",
    "acquired",
    "device",
    "patient_key",
)


def compose(info: ScanInfo, pixels: np.ndarray, classes: Mapping[str, int] | None = None) -> str:
    positions, between = info.positions_mm, info.spacing_mm[2]
    note = {"format_version": FORMAT_VERSION, "shape": pixels.shape[::-1], "spacing_mm": info.stored_spacing_mm}
    if positions and between and not is_even(positions, between):
        note["steps"] = [round((position - positions[0]) / between, 6) for position in positions]
    if classes:
        note["classes"] = dict(classes)
    if info.view:
        note["view"] = asdict(info.view)
    note["axes"] = info.stored_affine[:3, :3].T.round(9).tolist()
    return json.dumps({KEY: note | {field: getattr(info, field) for field in FIELDS}}, separators=(",", ":"))


def apply(text: object, header: Header) -> Header:
    """Add a note's facts to a header. Other programs copy notes along, so the file's own geometry comes first."""
    if not isinstance(text, str) or not text.startswith(f'{{"{KEY}":'):
        return header
    note = json.loads(text)[KEY]
    if note["format_version"] > FORMAT_VERSION:
        raise InputError("it was written by a newer version of angus-oct; upgrade to read it")
    header = replace(header, classes=note.get("classes"))
    info = replace(header.info, **{field: note[field] for field in FIELDS})
    if tuple(note["shape"][:2]) != header.shape[:2] or _was_reoriented(note, info):
        return replace(header, info=replace(info, lateral_direction=None, bscan_direction=None))
    written = np.linalg.norm(note["axes"], axis=1) if "axes" in note else note["spacing_mm"]
    if any(own and not np.isclose(own, mm or 1, rtol=1e-5) for own, mm in zip(info.spacing_mm, written, strict=True)):
        return replace(header, info=info)
    lateral, axial, between = note["spacing_mm"]
    if note["shape"][2] == header.shape[2]:
        view = View.from_json(note["view"]) if "view" in note else None
        header = replace(header, steps=tuple(note.get("steps", ())) or header.steps, view=view)
    elif header.steps is None:  # B-scans were taken out, and nothing tells which
        between = info.spacing_mm[2]
    return replace(header, info=replace(info, spacing_mm=(lateral, axial, between)))


def _was_reoriented(note: dict, info: ScanInfo) -> bool:
    if "axes" not in note or not info.placement:
        return False
    written, found = np.array(note["axes"]), info.stored_affine[:3, :3].T
    cosines = (written * found).sum(axis=1) / np.linalg.norm(written, axis=1) / np.linalg.norm(found, axis=1)
    return bool((cosines < 0.99).any())
