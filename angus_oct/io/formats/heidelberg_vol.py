"""Heidelberg's raw export, `.vol`, parsed with eyepy's description of the format."""

import struct

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.formats.fields import parse_laterality, patient_key
from angus_oct.io.formats.pixels import decode_each, heidelberg_display
from angus_oct.io.geometry import Layout, lay_out
from angus_oct.io.header import Header, check_size
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

OPENING = struct.Struct("<12s3I")
CIRCLE = 2


def read(source: ScanSource) -> Header:
    # eyepy's volume refuses circles and stars, and it parses the whole file at once: hence the look ahead.
    with source.path.open("rb") as file:
        version, columns, count, rows = OPENING.unpack(file.read(OPENING.size))
    if not version.startswith(b"HSF-OCT"):
        raise InputError("it is not a Heidelberg .vol export")
    check_size((columns, rows, count))

    from eyepy.io.he.vol_reader import HeVolReader

    vol = HeVolReader(source.path).parsed_file
    if vol.scan_pattern == CIRCLE:
        layout = Layout(order=list(range(count)), pattern="circle")
    else:
        points = np.array([[bscan.start_x, bscan.start_y, bscan.end_x, bscan.end_y] for bscan in vol.bscans])
        layout = lay_out(points[:, :2], points[:, 2:])
    info = ScanInfo(
        spacing_mm=(vol.scale_x, vol.scale_y, layout.distance or vol.distance),
        laterality=parse_laterality(vol.scan_position),
        region="disc" if vol.scan_pattern == CIRCLE else None,
        acquired=vol.exam_time[:19],
        device="Heidelberg Engineering Spectralis",
        patient_key=patient_key(vol.patient_id or vol.pid),
    )
    return Header(
        shape=(columns, rows, count),
        info=layout.describe(info),
        decode=lambda: decode_each(heidelberg_display, [vol.bscans[index].data for index in layout.order]),
        steps=layout.steps,
    )
