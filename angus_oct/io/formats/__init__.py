"""One module for each file format. Its `read` gives a `Header`; its `write` takes (B-scan, axial, lateral) pixels."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from angus_oct.io.formats import (
    dicom,
    dicom_files,
    dicom_writer,
    heidelberg_e2e,
    heidelberg_vol,
    heidelberg_xml,
    images,
    itk,
    nifti,
    topcon_fda,
)
from angus_oct.io.header import Header
from angus_oct.io.paths import suffix_of
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

Reader = Callable[[ScanSource], Header]
Writer = Callable[[Path, np.ndarray, ScanInfo], None]

READERS: dict[str, Reader] = {
    **dict.fromkeys((".dcm", ".dicom"), dicom.read),
    ".xml": heidelberg_xml.read,
    ".vol": heidelberg_vol.read,
    ".e2e": heidelberg_e2e.read,
    ".fda": topcon_fda.read,
    **dict.fromkeys((".nii", ".nii.gz"), nifti.read),
    **dict.fromkeys((".mhd", ".mha", ".nrrd", ".nhdr"), itk.read),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"), images.read),
}

WRITERS: dict[str, Writer] = {
    ".dcm": dicom_writer.write,
    **dict.fromkeys((".nii", ".nii.gz"), nifti.write),
    **dict.fromkeys((".mhd", ".mha", ".nrrd"), itk.write),
    **dict.fromkeys((".tif", ".tiff"), images.write_tiff),
    ".png": images.write_png,
    "": images.write_folder,
}


def reader_of(file: Path) -> Reader | None:
    """DICOM is known by its content, every other format by its extension."""
    return dicom.read if dicom_files.is_dicom(file) else READERS.get(suffix_of(file))
