"""NIfTI. The array's axes are taken as lateral, axial and B-scan; the affine never reorders them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from angus_oct.io.formats import note
from angus_oct.io.formats.pixels import to_grey
from angus_oct.io.formats.placement import placement_of
from angus_oct.io.header import Header, three_axes
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.spacing import UNSET

MM_PER_UNIT = {"meter": 1000, "micron": 0.001}
COMMENT = 6


def read(source: ScanSource) -> Header:
    image: Any = nibabel.load(source.path, mmap=False)
    shape = three_axes(image.shape)
    mm_per_unit = MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1)
    # Going through text gives 0.0117 for the float32 nearest to it.
    zooms = (float(str(zoom)) for zoom in image.header["pixdim"][1:4])
    lateral, axial, between = (zoom if zoom == UNSET else round(zoom * mm_per_unit, 12) for zoom in zooms)
    affine = image.affine * np.array([[mm_per_unit]] * 3 + [[1]])

    def decode() -> np.ndarray:
        pixels = np.asarray(image.dataobj).reshape(shape, order="F").T
        return to_grey(structured_to_unstructured(pixels)) if pixels.dtype.names else pixels

    info = ScanInfo(spacing_mm=(lateral, axial, between), placement=placement_of(affine))
    header = Header(shape=shape, info=info, decode=decode)
    for extension in image.header.extensions:
        if extension.get_code() == COMMENT:
            header = note.apply(extension.get_content().decode(errors="replace"), header)
    return header


def write(path: Path, pixels: np.ndarray, info: ScanInfo, classes: Mapping[str, int] | None = None) -> None:
    image = nibabel.Nifti1Image(pixels.T, info.stored_affine)
    image.header.set_xyzt_units("mm")
    text = note.compose(info, pixels, classes)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(COMMENT, text.encode()))
    nibabel.save(image, path)
