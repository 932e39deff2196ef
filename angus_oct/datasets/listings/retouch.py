"""The RETOUCH challenge's folders, at any depth: each has an oct.mhd and, if it is labelled, a reference.mhd."""

import os
import re
from pathlib import Path

from angus_oct.datasets.listings.listing import Listing, Row

LABEL_NAMES: dict[str, tuple[int, ...]] = {"irf": (1,), "srf": (2,), "ped": (3,)}
VENDORS = re.compile("cirrus|spectralis|topcon")
VENDOR_OF_DEPTH = {1024: "cirrus", 496: "spectralis", 885: "topcon", 650: "topcon"}


def read(folder: Path) -> Listing:
    rows = []
    for case in sorted(Path(root) for root, _, files in os.walk(folder, followlinks=True) if "oct.mhd" in files):
        label, is_test = case / "reference.mhd", case.name.upper().startswith("TEST")
        if is_test and not label.exists():
            continue
        rows.append(
            Row(
                place=str(case),
                image=case / "oct.mhd",
                label=label,
                patient=case.name,
                split="test" if is_test else None,
                group=_vendor(case),
            )
        )
    return Listing(rows=rows, label_names=LABEL_NAMES)


def _vendor(case: Path) -> str | None:
    """From the name of a folder above, else from the depth in pixels, which differs between the three."""
    for folder in (case, *case.parents[:2]):
        if len(named := VENDORS.findall(folder.name.lower())) == 1:
            return named[0]
    size = re.search(rb"DimSize *= *\d+ +(\d+)", (case / "oct.mhd").read_bytes())
    return VENDOR_OF_DEPTH.get(int(size[1])) if size else None
