"""NIfTI. Its affine places a scan in a viewer, but says nothing about the anatomy."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip
from numpy.lib.recfunctions import structured_to_unstructured

from angus_oct.errors import InputError
from angus_oct.io.axes import view_from_spacing
from angus_oct.io.formats import note
from angus_oct.io.formats.binary import PADDING_BYTES, check_length
from angus_oct.io.formats.fields import MM_PER_UNIT
from angus_oct.io.formats.pixels import from_channels
from angus_oct.io.formats.placement import LPS_TO_RAS, placement_of
from angus_oct.io.header import Header, three_axes
from angus_oct.io.paths import suffix_of
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.spacing import UNSET, same_spacing
from angus_oct.io.view import Shape

COMMENT, SCANNER = 6, 1
MAX_DEFLATION = 1032


def read(source: ScanSource) -> Header:
    image: Any = nibabel.load(source.path, mmap=False)
    shape = three_axes(image.shape)
    if image.get_data_dtype().kind == "c":
        raise InputError("it holds complex numbers; save their magnitude")

    def decode() -> np.ndarray:
        pixels = _array(source.path, image.dataobj).reshape(shape, order="F").T
        return from_channels(structured_to_unstructured(pixels)) if pixels.dtype.names else pixels

    info = _geometry(image.header, shape)
    header = Header(shape=shape, info=info, decode=decode, view=view_from_spacing(shape, info.spacing_mm))
    for extension in image.header.extensions:
        if extension.get_code() == COMMENT:
            header = note.apply(extension.get_content().decode(errors="replace"), header)
    return header


def _geometry(header: Any, shape: Shape) -> ScanInfo:
    """NIfTI states it up to three times. The placement is ITK's choice among them; the spacing needs them to agree."""
    mm_per_unit = MM_PER_UNIT.get(header.get_xyzt_units()[0], 1)
    # Going through text gives 0.0117 for the float32 nearest to it.
    zooms = [abs(float(str(zoom))) or UNSET for zoom in header["pixdim"][1:4]]
    (sform, sform_code), (qform, _) = header.get_sform(coded=True), header.get_qform(coded=True)
    forms = (sform, qform) if sform_code == SCANNER else (qform, sform)
    affine = next(form for form in (*forms, LPS_TO_RAS) if form is not None and placement_of(form)).copy()
    affine[:3, :3] *= zooms / np.linalg.norm(affine[:3, :3], axis=0)
    affine[:3] *= mm_per_unit

    steps = zooms if sform is None else np.linalg.norm(sform[:3, :3], axis=0).tolist()
    agree = [
        size == 1 or same_spacing(step, UNSET) or same_spacing(step, zoom)
        for size, step, zoom in zip(shape, steps, zooms, strict=True)
    ]
    lateral, axial, between = (
        None if not agrees else zoom if zoom == UNSET else round(zoom * mm_per_unit, 12)
        for zoom, agrees in zip(zooms, agree, strict=True)
    )
    info = ScanInfo(spacing_mm=(lateral, axial, between), placement=placement_of(affine))
    return info if all(agree) else info.warn("The header's pixel sizes and its affine disagree about the spacing.")


def _array(path: Path, proxy: Any) -> np.ndarray:
    """nibabel would allocate whatever the header asks for, and overlook what follows."""
    expected, size = math.prod(proxy.shape) * proxy.dtype.itemsize, path.stat().st_size
    if suffix_of(path) == ".nii":
        check_length(size - proxy.offset, expected)
        return np.asarray(proxy)
    check_length(min(size * MAX_DEFLATION, expected), expected)
    with igzip.open(path) as file:
        layout = (proxy.shape, proxy.dtype, proxy.offset, proxy.slope, proxy.inter)
        array = np.asarray(nibabel.arrayproxy.ArrayProxy(file, layout, mmap=False))
        check_length(expected + len(file.read(2 * PADDING_BYTES)), expected)
    return array


def write(path: Path, pixels: np.ndarray, info: ScanInfo, classes: Mapping[str, int] | None = None) -> None:
    image = nibabel.Nifti1Image(pixels.T, info.stored_affine)
    image.header.set_xyzt_units("mm")
    text = note.compose(info, pixels, classes)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(COMMENT, text.encode()))
    # Several times as fast as zlib, and without the time or the name that would make equal files differ.
    zipped = partial(igzip.IGzipFile, "", "wb", 1, mtime=0) if path.suffix.lower() == ".gz" else nullcontext
    with path.open("wb") as file, zipped(file) as stream:
        image.to_stream(stream)
