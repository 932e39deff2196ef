"""Header fields that several formats spell in their own ways."""

import hashlib
import re
from typing import Literal

from angus_oct.io.identity import PLAIN_KEY, PROTECTED_KEY
from angus_oct.io.paths import fold
from angus_oct.io.scan import Laterality

MM_PER_UNIT = {
    **dict.fromkeys(("m", "meter"), 1000),
    "cm": 10,
    "mm": 1,
    **dict.fromkeys(("um", "µm", "micron", "microns", "micrometer"), 0.001),
    "nm": 1e-6,
}
NOBODY = re.compile(r"(anon(ym\w*)?|de-?identified|unknown|none|null|n/?a|removed|[0x\W_])*")
SIDES: dict[str, Laterality] = {"R": "R", "OD": "R", "RIGHT": "R", "L": "L", "OS": "L", "LEFT": "L"}


def parse_laterality(text: object) -> Laterality | None:
    return SIDES.get(str(text).strip().upper())


def parse_region(*descriptions: object) -> Literal["macula", "disc"] | None:
    """The region that a protocol's name or a description gives away. A wide scan of both counts as macular."""
    text = " ".join(map(str, descriptions)).lower().replace("_", " ")
    if re.search(r"macul|fovea", text):
        return "macula"
    return "disc" if re.search(r"\b(dis[ck]|onh|rnfl|optic nerve|(peri)?papilla(ry)?)\b", text) else None


def patient_key(identifier: object, surname: object = None) -> str | None:
    """A digest of both, since anonymisers give many patients one ID. DICOM that we write has the key as its ID.

    The digest can be guessed, so `read_header` protects it before anything stores it.
    """
    parts = [fold(str(part or "").strip()) for part in (identifier, surname)]
    if PLAIN_KEY.fullmatch(parts[0]) or PROTECTED_KEY.fullmatch(parts[0]):
        return parts[0]
    if all(map(NOBODY.fullmatch, parts)):  # a key would make one patient of all whom an anonymiser named so
        return None
    return f"key-{hashlib.sha256('^'.join(parts).encode()).hexdigest()[:16]}"
