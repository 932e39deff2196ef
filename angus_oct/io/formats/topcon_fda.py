"""Topcon's `.fda`: a row of named chunks. The offsets are those that OCT-Converter and LibOctData agree on.

OCT-Converter 0.7, which eyepy calls for this format, needs `numpy.fromstring` in a mode that NumPy 2.3 removed.
"""

import io
import struct
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import Image

from angus_oct.errors import InputError
from angus_oct.io.formats.fields import patient_key
from angus_oct.io.formats.pixels import decode_each
from angus_oct.io.header import Header
from angus_oct.io.scan import Laterality, Pattern, ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.view import Shape

FILE_HEADER_BYTES = 15
PICTURES_HEADER = struct.Struct("<B8x3I4x")
FIELD_OF_VIEW = {"@PARAM_SCAN_04": "<12x3d", "@PARAM_SCAN_02": "<21x3d"}
CAPTURE = {"@CAPTURE_INFO_02": "<B105x6H", "@CAPTURE_INFO": "<B6H"}
EYES: dict[int, Laterality] = {0: "R", 1: "L"}
PATTERNS: dict[int, Pattern] = {0: "line", 1: "circle", 2: "raster"}  # other modes give no distance between B-scans


def read(source: ScanSource) -> Header:
    chunks = _chunks(source.path)
    if "@IMG_JPEG" not in chunks:
        raise InputError("it holds no B-scans in the form that can be read (@IMG_JPEG); export it as DICOM")
    mode, columns, rows, count = PICTURES_HEADER.unpack_from(chunks["@IMG_JPEG"])
    width_mm, height_mm, axial_um = _unpack(chunks, FIELD_OF_VIEW) or (0, 0, 0)
    eye, *moment = _unpack(chunks, CAPTURE) or (-1,)
    pattern = PATTERNS.get(mode)
    length_mm = width_mm * np.pi if pattern == "circle" else width_mm
    person = chunks.get("@PATIENT_INFO_02", b"")
    info = ScanInfo(
        spacing_mm=(length_mm / columns, axial_um / 1000, height_mm / count if pattern == "raster" else None),
        pattern=pattern,
        laterality=EYES.get(eye),
        acquired=datetime(*moment).isoformat() if any(moment) else None,
        device=f"Topcon {_text(chunks.get('@HW_INFO_03', b'')[:16])}".strip(),
        patient_key=patient_key(_text(person[:32]), _text(person[64:96])),
    )
    shape = (columns, rows, count)
    return Header(shape=shape, info=info, decode=lambda: _decode(chunks["@IMG_JPEG"], shape))


def _chunks(path: Path) -> dict[str, memoryview]:
    data = np.memmap(path, mode="r").data
    if data[:4] != b"FOCT":
        raise InputError("it is not a Topcon .fda file")
    chunks, at = {}, FILE_HEADER_BYTES
    while length := data[at]:
        name, size = struct.unpack_from(f"<{length}sI", data, at + 1)
        at += 1 + length + 4 + size
        if at >= len(data):
            raise InputError("it is cut short")
        chunks[name.decode()] = data[at - size : at]
    return chunks


def _unpack(chunks: dict[str, memoryview], layouts: dict[str, str]) -> tuple | None:
    return next((struct.unpack_from(layout, chunks[name]) for name, layout in layouts.items() if name in chunks), None)


def _text(field: bytes | memoryview) -> str:
    return bytes(field).split(b"\0")[0].decode("latin-1")


def _decode(chunk: memoryview, shape: Shape) -> np.ndarray:
    def decode(encoded: memoryview) -> np.ndarray:
        with Image.open(io.BytesIO(encoded), formats=("JPEG2000", "JPEG")) as picture:
            if picture.size != shape[:2]:
                raise InputError("a B-scan's size differs from the one in the header")
            return np.asarray(picture)

    pictures, at = [], PICTURES_HEADER.size
    for _ in range(shape[2]):
        (size,) = struct.unpack_from("<I", chunk, at)
        at += 4 + size
        pictures.append(chunk[at - size : at])
    return decode_each(decode, pictures)
