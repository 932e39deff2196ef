"""MetaImage and NRRD, through SimpleITK, which starts far faster than ITK's own Python package."""

import math
import re
import zlib
from pathlib import Path

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.axes import view_from_spacing
from angus_oct.io.formats import note
from angus_oct.io.formats.binary import check_length, map_file
from angus_oct.io.formats.fields import MM_PER_UNIT
from angus_oct.io.formats.pixels import from_channels
from angus_oct.io.formats.placement import LPS_TO_RAS, placement_of
from angus_oct.io.header import Header, three_axes
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.spacing import UNSET

TEXT_BYTES = 1 << 20


def read(source: ScanSource) -> Header:
    import SimpleITK

    for file in data_files(source.path, existing=False):
        if not file.exists():
            raise InputError(f"its pixels are in {file.name}, which is missing")
    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(source.path))
    reader.ReadImageInformation()
    shape, channels = three_axes(reader.GetSize()), reader.GetNumberOfComponents()
    if channels not in (1, 3, 4):
        raise InputError(f"it has {channels} values for each pixel, but a scan has one")

    def decode() -> np.ndarray:
        if (held := _pixel_bytes(source.path)) is not None:
            value_bytes = SimpleITK.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
            check_length(held, math.prod(shape) * channels * value_bytes)
        pixels = SimpleITK.GetArrayFromImage(reader.Execute()).reshape(*shape[::-1], channels)
        return from_channels(pixels) if channels > 1 else pixels[..., 0]

    units = re.findall(r'"(.*?)"', _field(source.path, "(?:space )?units")) + ["mm"] * 3
    lateral, axial, between = (
        step if step == UNSET else round(step * MM_PER_UNIT.get(unit, 1), 12)
        for step, unit in zip((*reader.GetSpacing(), UNSET)[:3], units, strict=False)
    )
    axes = reader.GetDimension()
    affine, spatial = np.eye(4), min(axes, 3)
    affine[:spatial, :spatial] = (np.reshape(reader.GetDirection(), (axes, axes)) * reader.GetSpacing())[:3, :3]
    affine[:spatial, 3] = reader.GetOrigin()[:3]
    info = ScanInfo(spacing_mm=(lateral, axial, between), placement=placement_of(LPS_TO_RAS @ affine))
    text = reader.GetMetaData(note.KEY) if reader.HasMetaDataKey(note.KEY) else None
    header = Header(shape=shape, info=info, decode=decode, view=view_from_spacing(shape, info.spacing_mm))
    return note.apply(text, header)


def list_series(path: Path) -> dict[str, tuple[Path, ...]]:
    return {"": (path, *data_files(path))}


def data_files(path: Path, *, existing: bool = True) -> list[Path]:
    """The file that holds the pixels, if the header names a single one."""
    name = _field(path, "ElementDataFile|data ?file")
    if not name or "%" in name or name.split()[0].upper() in ("LOCAL", "LIST"):
        return []
    return [file for file in [path.parent / name] if file.exists() or not existing]


def write(path: Path, pixels: np.ndarray, info: ScanInfo) -> None:
    import SimpleITK

    image = SimpleITK.GetImageFromArray(pixels)
    image.SetSpacing([mm or UNSET for mm in info.spacing_mm])
    affine = LPS_TO_RAS @ info.affine  # as in NIfTI, so that a scan and its results meet whatever their formats
    image.SetDirection((affine[:3, :3] / image.GetSpacing()).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    image.SetMetaData(note.KEY, note.compose(info, pixels))
    SimpleITK.WriteImage(image, str(path))


def _pixel_bytes(path: Path) -> int | None:
    """How much pixel data there is, which ITK does not check. `None` for the rare layouts: text, lists, offsets."""
    encoding = _field(path, "encoding|CompressedData").lower() or "raw"
    if encoding not in ("raw", "false", "gzip", "gz", "true") or _field(path, "BinaryData").lower() == "false":
        return None
    if _field(path, "HeaderSize|byte ?skip|line ?skip") not in ("", "0"):
        return None
    if files := data_files(path):
        data = map_file(files[0])
    else:
        data = map_file(path)
        ending = rb"\n\r?\n" if data[:4] == b"NRRD" else rb"(?i)ElementDataFile *= *LOCAL *\r?\n"
        if _field(path, "data ?file") or not (end := re.search(ending, data[:TEXT_BYTES])):
            return None
        data = data[end.end() :]
    if encoding in ("raw", "false"):
        return len(data)
    inflate, step = zlib.decompressobj(wbits=47).decompress, 1 << 16  # either of zlib's and gzip's headers
    return sum(len(inflate(data[start : start + step])) for start in range(0, len(data), step))


def _field(path: Path, name: str) -> str:
    """A line of the text header that SimpleITK does not pass on."""
    with path.open("rb") as file:
        text = file.read(1 << 16).decode(errors="replace")
    match = re.search(rf"^(?:{name}) *[=:] *(.*)$", text, re.MULTILINE)
    return match[1].strip() if match else ""
