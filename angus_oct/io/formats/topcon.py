"""Topcon's `.fda` and `.fds`: a row of named chunks. The offsets are those that OCT-Converter and LibOctData agree on.

OCT-Converter 0.7, which eyepy calls for this format, needs `numpy.fromstring` in a mode that NumPy 2.3 removed.
"""

import io
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import check_length, map_file, moment_of, text_of
from angus_oct.io.formats.fields import patient_key
from angus_oct.io.formats.pixels import decode_each
from angus_oct.io.header import Header, check_size
from angus_oct.io.scan import Laterality, Pattern, ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.view import Shape

Chunks = dict[str, list[memoryview]]

FILE_HEADER_BYTES = 15
COMPRESSED = "@IMG_JPEG"
# In order of preference: beside the scan itself, the last holds only a few B-scans for motion correction.
BSCAN_CHUNKS = (COMPRESSED, "@IMG_SCAN_03", "@IMG_MOT_COMP_03")
COMPRESSED_HEADER, RAW_HEADER = struct.Struct("<B8x3I4x"), struct.Struct("<B4I5x")
SCAN_PARAMETERS = {"@PARAM_SCAN_04": "<3xB8x3d", "@PARAM_SCAN_02": "<8xB12x3d"}
CAPTURE = {"@CAPTURE_INFO_02": "<B105x6H", "@CAPTURE_INFO": "<B6H"}
HARDWARE = dict.fromkeys(("@HW_INFO_03", "@HW_INFO_02", "@HW_INFO_01"), "16s")
PATIENT = dict.fromkeys(("@PATIENT_INFO_02", "@PATIENT_INFO_03"), "32s32x32s")
EYES: dict[int, Laterality] = {0: "R", 1: "L"}
REGIONS: dict[int, Literal["macula", "disc"]] = {1: "disc", 2: "macula", 3: "macula"}  # by fixation; 3 is a wide scan
CORNEA = 4
CIRCLE, HORIZONTAL_CUBE = 1, 2
PATTERNS: dict[int, Pattern] = {
    0: "line",
    **dict.fromkeys((CIRCLE, 9, 10), "circle"),
    **dict.fromkeys((HORIZONTAL_CUBE, 6, 7, 8), "raster"),
    **dict.fromkeys((3, 4, 5, 11), "radial"),  # stars, crosses and webs
}


class BScans(NamedTuple):
    mode: int
    shape: Shape
    decode: Callable[[], np.ndarray]


def read(source: ScanSource) -> Header:
    chunks = _chunks(source.path)
    name = _bscan_chunk(chunks)
    chunk = chunks[name][int(source.series or 1) - 1]
    mode, shape, decode = _compressed(chunk) if name == COMPRESSED else _raw(chunk)
    fixation, length_mm, breadth_mm, axial_um = _unpack(chunks, SCAN_PARAMETERS) or (0, 0, 0, 0)
    if fixation == CORNEA:
        raise InputError("it is a scan of the anterior segment, not of the retina")
    pattern = PATTERNS.get(mode)
    if pattern == "circle":  # the length is the diameter, which concentric circles do not share
        length_mm *= np.pi if mode == CIRCLE else 0
    eye, *moment = _unpack(chunks, CAPTURE) or (-1,)
    info = ScanInfo(
        spacing_mm=(length_mm / shape[0], axial_um / 1000, breadth_mm / shape[2] if pattern == "raster" else None),
        pattern=pattern,
        laterality=EYES.get(eye),
        lateral_direction="L" if mode == HORIZONTAL_CUBE else None,
        bscan_direction="I" if mode == HORIZONTAL_CUBE else None,
        region=REGIONS.get(fixation) or ("disc" if pattern == "circle" else None),
        acquired=moment_of(*moment),
        device=" ".join(["Topcon", *map(text_of, _unpack(chunks, HARDWARE) or ())]).strip(),
        patient_key=patient_key(*map(_identifying, _unpack(chunks, PATIENT) or (b"", b""))),
    )
    return Header(shape=shape, info=info, decode=decode)


def list_series(path: Path) -> dict[str, tuple[Path, ...]]:
    chunks = _chunks(path)
    return {str(number): (path,) for number, _ in enumerate(chunks[_bscan_chunk(chunks)], 1)}


def _chunks(path: Path) -> Chunks:
    data = map_file(path)
    if data[:4] != b"FOCT":
        raise InputError("it is not a Topcon .fda or .fds file")
    chunks: Chunks = {}
    at = FILE_HEADER_BYTES
    while at < len(data) and (length := data[at]):
        name, start = text_of(data[at + 1 : at + 1 + length]), at + 1 + length + 4
        at = start + int.from_bytes(data[start - 4 : start], "little")
        if at > len(data):
            # Some files end in a broken chunk of analysis results, which costs the scan nothing.
            if name not in BSCAN_CHUNKS and all(chunks.keys() & kind for kind in (BSCAN_CHUNKS[:2], SCAN_PARAMETERS)):
                break
            raise InputError("it is damaged or cut short")
        chunks.setdefault(name, []).append(data[start:at])
    return chunks


def _bscan_chunk(chunks: Chunks) -> str:
    for name in BSCAN_CHUNKS:
        if name in chunks:
            return name
    raise InputError(f"it holds no B-scans in a form that can be read ({', '.join(BSCAN_CHUNKS)}); export it as DICOM")


def _unpack(chunks: Chunks, layouts: dict[str, str]) -> tuple | None:
    for name, layout in layouts.items():
        if name in chunks and len(chunks[name][0]) >= struct.calcsize(layout):
            return struct.unpack_from(layout, chunks[name][0])
    return None


def _identifying(field: bytes) -> str:
    """Newer files encrypt the patient, always in the same way. The cipher text tells patients apart as well."""
    text = text_of(field)
    return text if text.isprintable() and b"\0" in field[-2:] else field.hex()


def _raw(chunk: memoryview) -> BScans:
    mode, columns, rows, bits, count = RAW_HEADER.unpack_from(chunk)
    check_size((columns, rows, count))
    held, size = len(chunk) - RAW_HEADER.size, columns * rows * count
    dtype = np.dtype("u1" if bits == 8 and held < 2 * size else "<u2")
    check_length(held, size * dtype.itemsize)
    pixels = np.ndarray((count, rows, columns), dtype, chunk, RAW_HEADER.size)
    return BScans(mode, (columns, rows, count), pixels.copy)


def _compressed(chunk: memoryview) -> BScans:
    mode, columns, rows, count = COMPRESSED_HEADER.unpack_from(chunk)
    check_size((columns, rows, count))
    pictures, at = [], COMPRESSED_HEADER.size
    while size := int.from_bytes(chunk[at : at + 4], "little"):
        at += 4 + size
        pictures.append(chunk[at - size : at])
    if len(pictures) != count:
        raise InputError(f"it holds {len(pictures)} B-scans, but its header describes {count}")

    def decode(encoded: memoryview) -> np.ndarray:
        with Image.open(io.BytesIO(encoded), formats=("JPEG2000", "JPEG")) as picture:
            if picture.size != (columns, rows):
                raise InputError("a B-scan's size differs from the one in the header")
            return np.asarray(picture)

    return BScans(mode, (columns, rows, count), lambda: decode_each(decode, pictures))
