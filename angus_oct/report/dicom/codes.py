"""The codes of DICOM results. What DICOM's vocabularies lack has a code in a private scheme."""

import re

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from angus_oct.quantify.classes import ClassStyle
from angus_oct.quantify.etdrs import DISCS, RINGS
from angus_oct.quantify.figures import Figure, Unit
from angus_oct.report.tables import SECTOR_NAMES

SOFTWARE = "angus-oct"
PRIVATE_SCHEME = "99ANGUSOCT"

QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
SIDES = {"L": Code("7771000", "SCT", "Left"), "R": Code("24028007", "SCT", "Right")}

# As in DICOM's own macular grid template, TID 2101.
_SECTOR_THICKNESS = {
    "C0": Code("57109-1", "LN", "Macular Grid.Center Subfield Thickness"),
    "S1": Code("57110-9", "LN", "Macular Grid.Inner Superior Subfield Thickness"),
    "N1": Code("57111-7", "LN", "Macular Grid.Inner Nasal Subfield Thickness"),
    "I1": Code("57112-5", "LN", "Macular Grid.Inner Inferior Subfield Thickness"),
    "T1": Code("57113-3", "LN", "Macular Grid.Inner Temporal Subfield Thickness"),
    "S2": Code("57114-1", "LN", "Macular Grid.Outer Superior Subfield Thickness"),
    "N2": Code("57115-8", "LN", "Macular Grid.Outer Nasal Subfield Thickness"),
    "I2": Code("57116-6", "LN", "Macular Grid.Outer Inferior Subfield Thickness"),
    "T2": Code("57117-4", "LN", "Macular Grid.Outer Temporal Subfield Thickness"),
}
_WHOLE_SCAN = {"volume": codes.SCT.Volume, "area": codes.SCT.Area, "count": codes.SCT.NumberOfLesions}
_UNIT_NAMES = {"nL": "nanoliter", "um": "micrometer", "mm2": "square millimeter", "1": "no units"}
_PLACES = {
    **{sector: f"{name.lower()} ETDRS subfield" for sector, name in SECTOR_NAMES.items()},
    **{ring: f"{ring} ETDRS ring" for ring in RINGS},
    **{disc: f"central {disc[0]} mm" for disc in DISCS},
}


def figure_code(figure: Figure) -> Code:
    name, title, region = figure.quantity.name, figure.quantity.title, figure.region
    if not region:
        return _WHOLE_SCAN.get(name, private(name, title))
    if (figure.kind, name) == ("retina", "thickness") and region in _SECTOR_THICKNESS:
        return _SECTOR_THICKNESS[region]
    return private(f"{name}-{region}", f"{title} in the {_PLACES[region]}")


def unit_code(unit: Unit) -> Code:
    return Code(unit.ucum, "UCUM", _UNIT_NAMES.get(unit.ucum, unit.symbol))


def private(value: str, meaning: str) -> Code:
    return Code(value, PRIVATE_SCHEME, meaning)


def class_code(style: ClassStyle) -> Code:
    return private(long_string(style.name), long_string(style.title))


def long_string(text: str) -> str:
    """A user's text as DICOM's LO allows it: no backslash or control character, and 64 bytes at most."""
    return re.sub(r"[\\\x00-\x1f]", " ", text).encode()[:64].decode(errors="ignore")
