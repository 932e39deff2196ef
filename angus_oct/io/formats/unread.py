"""OCT files that are known but cannot be read. They are listed like scans, so that nobody overlooks them."""

from angus_oct.errors import InputError
from angus_oct.io.header import Header
from angus_oct.io.paths import suffix_of
from angus_oct.io.source import ScanSource

HEYEX_DATABASE = "a part of Heidelberg's database; export the scan from HEYEX as DICOM, XML, .vol or .e2e"
KINDS = {
    **dict.fromkeys((".sdb", ".edb"), HEYEX_DATABASE),
    ".opt": "Optopol's own format; export the scan as DICOM",
    ".exd": "Canon's own format; export the scan as DICOM",
    ".ocu": "Bioptigen's unprocessed spectra; save the scan as a processed .OCT file",
    ".img": "no Cirrus export by its name or size; give a cube its original name, or save an Analyze volume as NIfTI",
}


def read(source: ScanSource) -> Header:
    suffix = suffix_of(source.path)
    raise InputError(f"this {suffix} file cannot be read: it is {KINDS[suffix]}")
