"""What ImageJ, OME and tifffile write into a TIFF's description: the calibration, and what the pages are."""

import json
import re
from collections.abc import Mapping
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.formats.fields import MM_PER_UNIT
from angus_oct.io.header import format_shape
from angus_oct.io.scan import Spacing

DESCRIPTION, X_RESOLUTION, Y_RESOLUTION = 270, 282, 283


def calibration(tags: Mapping[int, Any], *, pages: int) -> Spacing:
    """The spacing in mm. A resolution alone is a printer's. Pages that are not one run of B-scans are refused."""
    text = str(tags.get(DESCRIPTION, ""))
    if text.startswith("ImageJ="):
        return _imagej(dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE)), tags, pages)
    if "<OME" in text:
        return _ome(re.findall(r"<(?:\w+:)?Pixels (.*?)>", text, re.DOTALL), pages)
    if text.startswith('{"shape":'):
        _check_one_run([side for side in json.loads(text)["shape"][:-2] if tags.get(277, 1) == 1], pages)
    return None, None, None


def _imagej(fields: dict[str, str], tags: Mapping[int, Any], pages: int) -> Spacing:
    channels, slices, frames = (int(fields.get(name, 1)) for name in ("channels", "slices", "frames"))
    _check_one_run([channels, slices, frames], pages)
    _check_one_run([int(fields.get("images", 1))], pages)
    sizes = [1 / float(tags.get(tag) or 1) for tag in (X_RESOLUTION, Y_RESOLUTION)]
    sizes.append(float(fields.get("spacing", 1)) if frames == channels == 1 else 1)
    units = (fields.get(f"{axis}unit") or fields.get("unit", "") for axis in "xyz")
    lateral, axial, between = map(_mm, sizes, units)
    return lateral, axial, between


def _ome(images: list[str], pages: int) -> Spacing:
    if len(images) != 1:
        raise InputError(f"it holds {len(images)} images; save each scan as a file of its own")
    fields = dict(re.findall(r'(\w+)="(.*?)"', images[0]))
    if pages > 1:
        _check_one_run([int(fields.get(f"Size{axis}", 1)) for axis in "ZT"], pages)
    lateral, axial, between = (
        _mm(float(fields.get(f"PhysicalSize{axis}", 1)), fields.get(f"PhysicalSize{axis}Unit", "um")) for axis in "XYZ"
    )
    return lateral, axial, between


def _check_one_run(sizes: list[int], pages: int) -> None:
    sizes = [size for size in sizes if size > 1]
    if len(sizes) > 1:
        raise InputError(f"its pages are {format_shape(tuple(sizes))} channels, B-scans or times, not one volume")
    if sizes and sizes[0] != pages:
        raise InputError(f"it describes {sizes[0]} B-scans but has {pages} pages; save it as a plain multi-page TIFF")


def _mm(size: float, unit: str) -> float | None:
    """A size of 1 is the programs' default. They spell µ in many ways."""
    unit = re.sub(r"(?i)\\u00b5|Â?µ|μ|&#181;", "u", unit).strip()
    return round(size * MM_PER_UNIT[unit], 12) if size != 1 and unit in MM_PER_UNIT else None
