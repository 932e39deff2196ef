"""Read and write scans."""

from angus_oct.io.formats.dicom_frames import read_dicom_frames
from angus_oct.io.reading import read_fundus, read_scan
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.writing import write_scan, write_volume

__all__ = [
    "ScanInfo",
    "ScanSource",
    "read_dicom_frames",
    "read_fundus",
    "read_scan",
    "write_scan",
    "write_volume",
]
