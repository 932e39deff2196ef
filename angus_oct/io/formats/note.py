"""A JSON note in the files that we write, for what their formats have no field for, such as the eye."""

import json
from dataclasses import replace

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.geometry import is_even
from angus_oct.io.header import Header
from angus_oct.io.scan import ScanInfo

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


def compose(info: ScanInfo, pixels: np.ndarray) -> str:
    positions, between = info.positions_mm, info.spacing_mm[2]
    note = {"format_version": FORMAT_VERSION, "shape": pixels.shape[::-1], "spacing_mm": info.spacing_mm}
    if positions and between and not is_even(positions, between):
        note["steps"] = [round((position - positions[0]) / between, 6) for position in positions]
    return json.dumps({KEY: note | {field: getattr(info, field) for field in FIELDS}}, separators=(",", ":"))


def apply(text: object, header: Header) -> Header:
    """Add a note's facts to a header. Other programs copy notes along, so the file's own geometry comes first."""
    if not isinstance(text, str) or not text.startswith(f'{{"{KEY}":'):
        return header
    note = json.loads(text)[KEY]
    if note["format_version"] > FORMAT_VERSION:
        raise InputError("it was written by a newer version of angus-oct; upgrade to read it")
    info = replace(header.info, **{field: note[field] for field in FIELDS})
    if tuple(note["shape"][:2]) != header.shape[:2]:
        return replace(header, info=replace(info, lateral_direction=None, bscan_direction=None))
    pairs = zip(info.spacing_mm, note["spacing_mm"], strict=True)
    if any(own and not np.isclose(own, noted or 1, rtol=1e-5) for own, noted in pairs):
        return replace(header, info=info)
    lateral, axial, between = note["spacing_mm"]
    steps = header.steps
    if note["shape"][2] == header.shape[2]:
        steps = tuple(note.get("steps", ())) or steps
    elif steps is None:  # B-scans were taken out, and nothing tells which
        between = info.spacing_mm[2]
    return replace(header, info=replace(info, spacing_mm=(lateral, axial, between)), steps=steps)
