"""Heidelberg's raw export, `.vol`: a header, the fundus picture, and each B-scan behind a header of its own.

eyepy's reader agrees on the pixels and places, but fails on a letter beyond ASCII or a blanked date.
"""

import struct

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import check_length, map_file, text_of, windows_moment
from angus_oct.io.formats.fields import parse_laterality, patient_key
from angus_oct.io.formats.pixels import decode_each
from angus_oct.io.fundus import Fundus, circles
from angus_oct.io.geometry import Layout, lay_out
from angus_oct.io.header import Header, check_size
from angus_oct.io.intensity import heidelberg_display
from angus_oct.io.scan import Pattern, ScanInfo
from angus_oct.io.source import ScanSource

HEADER_BYTES = 2048
PATTERNS: dict[int, Pattern] = {2: "circle", 5: "radial"}


def read(source: ScanSource) -> Header:
    data = map_file(source.path)
    if data[:7] != b"HSF-OCT":
        raise InputError("it is not a Heidelberg .vol export")
    columns, count, rows = struct.unpack_from("<3I", data, 12)
    check_size((columns, rows, count))
    lateral, between, axial, fundus_columns, fundus_rows, *fundus_mm = struct.unpack_from("<3d2I2d", data, 24)
    eye, ticks, code, header_bytes, number, identifier = struct.unpack_from("<4sQiI32xI24s", data, 84)

    start, stride = HEADER_BYTES + fundus_columns * fundus_rows, header_bytes + 4 * columns * rows
    check_length(len(data) - start, count * stride)
    points = np.ndarray((count, 2, 2), "<f8", data, start + 16, (stride, 16, 8))  # a circle's end is its centre
    linear = np.ndarray((count, rows, columns), "<f4", data, start + header_bytes, (stride, 4 * columns, 4))

    pattern = PATTERNS.get(code)
    layout = Layout(order=list(range(count)), pattern=pattern) if pattern else lay_out(points[:, 0], points[:, 1])
    info = ScanInfo(
        spacing_mm=(lateral, axial, layout.distance or between),
        laterality=parse_laterality(text_of(eye)),
        region="disc" if pattern == "circle" else None,
        acquired=windows_moment(ticks),
        device="Heidelberg Engineering Spectralis",
        patient_key=patient_key(text_of(identifier) or number),
    )

    def fundus() -> Fundus | None:
        lines = circles(points[:, 0], points[:, 1]) if pattern == "circle" else points[layout.order]
        picture = np.array(data[HEADER_BYTES:start]).reshape(fundus_rows, fundus_columns)
        return Fundus(picture, lines / fundus_mm) if picture.any() and all(fundus_mm) else Fundus(None, lines)

    return Header(
        shape=(columns, rows, count),
        info=layout.describe(info),
        decode=lambda: decode_each(heidelberg_display, [linear[index] for index in layout.order]),
        steps=layout.steps,
        fundus=fundus,
    )
