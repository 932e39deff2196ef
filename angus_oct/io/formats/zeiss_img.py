"""Zeiss's `.img` cubes: bare 8-bit pixels, of which only the file's name and size tell anything.

B-scans are stored row by row and turned by 180°, as LibOctData and retimat read them. OCT-Converter 0.7 differs.
"""

import re
from pathlib import Path

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import check_length, moment_of
from angus_oct.io.formats.fields import parse_laterality, parse_region, patient_key
from angus_oct.io.header import Header
from angus_oct.io.scan import ScanInfo, Spacing
from angus_oct.io.source import ScanSource
from angus_oct.io.view import Shape

ROWS, DEPTH_MM, FIELD_MM = 1024, 2, 6
CUBES = {(512, 128), (200, 200)}
CROSSES = {(1024, 2), (1000, 2)}  # the two sharp B-scans that come with a cube
RASTERS = {(1024, 5), (4096, 5), (1024, 21)}
SHAPES = {columns * ROWS * count: (columns, ROWS, count) for columns, count in CUBES | CROSSES | RASTERS}
CUBE_NAME = re.compile(r"(macular|disc)?[ _]?cube[ _](\d+)x(\d+)", re.IGNORECASE)
EXPORT_NAME = re.compile(r"([^_]+)_.+_(\d+)-(\d+)-(\d{4})_(\d+)-(\d+)-(\d+)_(O[DS])_")


def is_cube(path: Path) -> bool:
    """Analyze volumes and disk images have the same extension."""
    if path.with_suffix(".hdr").exists():
        return False
    return bool(CUBE_NAME.search(path.name)) or (path.is_file() and path.stat().st_size in SHAPES)


def read(source: ScanSource) -> Header:
    name, cube = source.path.name, CUBE_NAME.search(source.path.name)
    if "anterior" in name.lower():
        raise InputError("it is a scan of the anterior segment, not of the retina")
    columns, rows, count = _shape(source.path.stat().st_size, None if "hidef" in name.lower() else cube)
    spacing: Spacing = (None, DEPTH_MM / (ROWS - 1) if rows == ROWS else None, None)
    if cube and cube[1] and (columns, count) in CUBES:  # the protocol fixes the field; the size alone does not
        spacing = (FIELD_MM / (columns - 1), spacing[1], FIELD_MM / (count - 1))

    export = EXPORT_NAME.match(name)
    info = ScanInfo(
        spacing_mm=spacing,
        pattern="radial" if rows == ROWS and (columns, count) in CROSSES else "raster",
        laterality=parse_laterality(export[8]) if export else None,
        region=parse_region(cube[1]) if cube else None,
        acquired=moment_of(*map(int, export.group(4, 2, 3, 5, 6, 7))) if export else None,
        device="Carl Zeiss Meditec Cirrus",
        patient_key=patient_key(export[1]) if export else None,
    )

    def decode() -> np.ndarray:
        return np.memmap(source.path, mode="r", shape=(count, rows, columns))[:, ::-1, ::-1].view(np.ndarray).copy()

    return Header(shape=(columns, rows, count), info=info, decode=decode)


def _shape(size: int, cube: re.Match[str] | None) -> Shape:
    if cube:
        columns, count = int(cube[2]), int(cube[3])
        rows = ROWS if (columns, count) in CUBES else max(1, round(size / max(1, columns * count)))
        check_length(size, columns * rows * count)
        return columns, rows, count
    if size not in SHAPES:
        raise InputError("neither its name nor its size is that of a Cirrus export, and nothing else tells its shape")
    return SHAPES[size]
