"""One module for each file format, and the table that puts them behind one interface, `Format`."""

from pathlib import Path

from angus_oct.io.formats import (
    bioptigen,
    dicom,
    dicom_files,
    dicom_writer,
    heidelberg_e2e,
    heidelberg_vol,
    heidelberg_xml,
    images,
    itk,
    nifti,
    npy,
    optovue,
    topcon,
    unread,
    zeiss_img,
)
from angus_oct.io.formats.format import Format
from angus_oct.io.paths import suffix_of

# These three are named because a folder's files have to be looked at together to tell their scans.
DICOM = Format(name="DICOM", suffixes=(".dcm", ".dicom"), read=dicom.read, writers={".dcm": dicom_writer.write})
HEIDELBERG_XML = Format(
    name="Heidelberg XML",
    suffixes=(".xml",),
    read=heidelberg_xml.read,
    claims=heidelberg_xml.is_export,
    list_series=heidelberg_xml.list_series,
)
PICTURES = Format(
    name="pictures",
    suffixes=(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"),
    read=images.read,
    writers={".tif": images.write_tiff, ".tiff": images.write_tiff, ".png": images.write_png, "": images.write_folder},
)
UNREAD = Format(name="OCT that cannot be read", suffixes=tuple(unread.KINDS), read=unread.read)

FORMATS = (
    DICOM,
    HEIDELBERG_XML,
    Format(name="Heidelberg .vol", suffixes=(".vol",), read=heidelberg_vol.read),
    Format(
        name="Heidelberg .e2e", suffixes=(".e2e",), read=heidelberg_e2e.read, list_series=heidelberg_e2e.list_series
    ),
    Format(name="Topcon", suffixes=(".fda", ".fds"), read=topcon.read, list_series=topcon.list_series),
    Format(name="Zeiss .img", suffixes=(".img",), read=zeiss_img.read, claims=zeiss_img.is_cube),
    Format(
        name="Bioptigen",
        suffixes=(".oct",),
        read=bioptigen.read,
        claims=bioptigen.is_bioptigen,
        list_series=bioptigen.list_series,
    ),
    Format(name="Optovue", suffixes=(".oct",), read=optovue.read, list_series=optovue.list_series),
    Format(
        name="NIfTI",
        suffixes=(".nii", ".nii.gz"),
        read=nifti.read,
        writers=dict.fromkeys((".nii", ".nii.gz"), nifti.write),
    ),
    Format(
        name="MetaImage and NRRD",
        suffixes=(".mhd", ".mha", ".nrrd", ".nhdr"),
        read=itk.read,
        list_series=itk.list_series,
        writers=dict.fromkeys((".mhd", ".mha", ".nrrd"), itk.write),
    ),
    Format(name="NumPy", suffixes=(".npy",), read=npy.read, claims=npy.holds_pictures, writers={".npy": npy.write}),
    PICTURES,
)
READERS = {suffix: kind for kind in FORMATS for suffix in kind.suffixes}
WRITERS = {suffix: write for kind in FORMATS for suffix, write in kind.writers.items()}


def format_of(file: Path) -> Format | None:
    """DICOM is known by its content, every other format by its extension and, if that is shared, a look inside."""
    if dicom_files.is_dicom(file):
        return DICOM
    suffix = suffix_of(file)
    return next((kind for kind in (*FORMATS, UNREAD) if suffix in kind.suffixes and kind.claims(file)), None)
