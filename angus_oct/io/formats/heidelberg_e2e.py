"""Heidelberg's `.e2e`. One file can hold many patients, visits and series.

It places B-scans in degrees of view. How many mm a degree is depends on the eye, so only the axial spacing is known.
The pixels and their registration follow LibOctData: eyepy 0.21 and OCT-Converter 0.7 reverse the mantissa's bits.
"""

import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import text_of, windows_moment
from angus_oct.io.formats.e2e_records import Owner, Records
from angus_oct.io.formats.fields import parse_laterality, parse_region, patient_key
from angus_oct.io.formats.pixels import decode_each
from angus_oct.io.fundus import Fundus
from angus_oct.io.geometry import Layout, lay_out, numbered_steps
from angus_oct.io.header import Header
from angus_oct.io.intensity import heidelberg_display
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

ACQUISITION, PATIENT, LATERALITY, EXAMINED_STRUCTURE, PROTOCOL = 3, 9, 11, 9005, 9006
BSCAN_HEADER, REGISTRATION, PICTURE = 10004, 10012, 1 << 30
PICTURE_HEADER, OCT_PIXELS = struct.Struct("<4xI4x2I"), 35652097
BSCAN_FIELDS = struct.Struct("<12x4f8xf24xI4xI12xQ")
CIRCLE = 2


class Place(NamedTuple):
    """A B-scan's header. The line is in degrees."""

    line: np.ndarray
    axial_mm: float
    bscans_taken: int
    is_circle: bool
    ticks: int


class BScan(NamedTuple):
    owner: Owner
    codes: np.ndarray
    place: Place | None


def read(source: ScanSource) -> Header:
    records = Records(source.path)
    found = _series(records)
    if not found:
        raise InputError("it is cut short" if records.cut_short else "it holds no OCT B-scan")
    pictured = found[source.series or "1"]
    bscans = [bscan for bscan in pictured if bscan.place] or pictured
    layout = _layout(bscans)
    bscans = [bscans[index] for index in layout.order]
    info = layout.describe(_describe(records, bscans[0]))

    owner, (rows, columns) = bscans[0].owner, bscans[0].codes.shape
    siblings = sum(len(other) for other in found.values() if other is not pictured and other[0].owner[:3] == owner[:3])
    taken = max(len(pictured), bscans[0].place.bscans_taken - siblings if bscans[0].place else 0)
    if len(bscans) < taken:
        if records.cut_short:
            raise InputError(f"it is cut short, after {len(bscans)} of the series' {taken} B-scans")
        info = info.warn(f"The file holds only {len(bscans)} of the series' {taken} B-scans.")

    lines = np.array([bscan.place.line for bscan in bscans if bscan.place and not bscan.place.is_circle])
    return Header(
        shape=(columns, rows, len(bscans)),
        info=info,
        decode=lambda: decode_each(lambda bscan: _decode(bscan, records), bscans),
        steps=layout.steps,
        distance_in_columns=layout.distance_in_columns(columns),
        fundus=lambda: Fundus(None, lines) if len(lines) else None,
    )


def list_series(path: Path) -> dict[str, tuple[Path, ...]]:
    return dict.fromkeys(_series(Records(path)), (path,))


def _series(records: Records) -> dict[str, list[BScan]]:
    """Every run of B-scans that belong together. A series may mix lines with circles, or have two pictures a B-scan."""
    groups: dict[tuple[object, ...], list[BScan]] = {}
    for owner, pictures in sorted(records.of_kind(PICTURE).items()):
        headers = records.of_kind(BSCAN_HEADER).get(owner, [])
        usable = (codes for picture in pictures if (codes := _codes(picture)) is not None)
        for repeat, codes in enumerate(usable):
            place = _place(headers[min(repeat, len(headers) - 1)]) if headers else None
            key = (owner[:3], repeat, codes.shape, bool(place and place.is_circle))
            groups.setdefault(key, []).append(BScan(owner, codes, place))
    return {str(number): bscans for number, bscans in enumerate(groups.values(), 1)}


def _codes(picture: memoryview) -> np.ndarray | None:
    kind, rows, columns = PICTURE_HEADER.unpack_from(picture) if len(picture) > PICTURE_HEADER.size else (0, 0, 0)
    if kind != OCT_PIXELS or not 0 < 2 * rows * columns <= len(picture) - PICTURE_HEADER.size:
        return None
    return np.ndarray((rows, columns), "<u2", picture, PICTURE_HEADER.size)


def _place(header: memoryview) -> Place | None:
    if len(header) < BSCAN_FIELDS.size:
        return None
    *points, axial_mm, taken, pattern, ticks = BSCAN_FIELDS.unpack_from(header)
    place = Place(np.reshape(points, (2, 2)), axial_mm, taken, pattern == CIRCLE, ticks)
    return place if 0 < axial_mm < 1 and (np.abs(points) < 180).all() else None


def _layout(bscans: list[BScan]) -> Layout:
    order, places = list(range(len(bscans))), [bscan.place for bscan in bscans if bscan.place]
    if not places:
        return Layout(order=order, steps=numbered_steps([bscan.owner[3] for bscan in bscans]))
    if places[0].is_circle:
        return Layout(order=order, pattern="circle")
    return lay_out(*np.stack([place.line for place in places], axis=1))


def _describe(records: Records, bscan: BScan) -> ScanInfo:
    owner, place = bscan.owner, bscan.place
    patient = records.find(PATIENT, owner)
    eyes = (records.find(LATERALITY, owner)[14:15], records.find(ACQUISITION, owner)[4:5])
    names = (str(records.find(kind, owner)[8:], "utf-16-le", "replace") for kind in (EXAMINED_STRUCTURE, PROTOCOL))
    return ScanInfo(
        spacing_mm=(None, place.axial_mm if place else None, None),
        laterality=next(filter(None, (parse_laterality(text_of(eye)) for eye in eyes)), None),
        region="disc" if place and place.is_circle else parse_region(*names),
        acquired=windows_moment(place.ticks) if place else None,
        device="Heidelberg Engineering Spectralis",
        patient_key=patient_key(text_of(patient[102:127]), text_of(patient[31:97])),
    )


def _decode(bscan: BScan, records: Records) -> np.ndarray:
    greys = _greys()[bscan.codes]
    registration = records.find(REGISTRATION, bscan.owner)
    if len(registration) != 100:
        return greys
    sideways, slope, downwards = np.frombuffer(registration, "<f4")[[3, 7, 9]].tolist()
    rows, columns = greys.shape
    if not (abs(sideways) < columns and abs(slope) < 1 and abs(downwards) < rows):
        return greys
    # From a registered pixel to the stored one. Pillow puts the first pixel's centre at 0.5.
    matrix = (1, 0, sideways, slope, 1, downwards + slope * (sideways - columns / 2 - 0.5))
    picture = Image.fromarray(greys.astype(np.float32))
    registered = picture.transform(picture.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    return np.rint(np.asarray(registered)).astype(np.uint8)


@cache
def _greys() -> np.ndarray:
    """For each of the format's floats, which have six bits of exponent and ten of mantissa."""
    exponents, mantissas = np.divmod(np.arange(1 << 16), 1024)
    return heidelberg_display((1 + mantissas / 1024) * 2.0 ** (exponents - 63))
