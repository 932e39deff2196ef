"""Decide a scan's eye and anatomical directions from what its header claims and what the user gives."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.formats.fields import parse_laterality
from angus_oct.io.override import overrule
from angus_oct.io.scan import ScanInfo


def settle_sides(
    info: ScanInfo, *, laterality: str | None, directions: Sequence[str] | None, override: bool
) -> ScanInfo:
    given: dict[str, Any] = {}
    if laterality is not None:
        given["laterality"] = parse_laterality(laterality)
        if not given["laterality"]:
            raise InputError(f"--laterality is L or R, not {laterality!r}")
    if directions is not None:
        given["lateral_direction"], across = parse_directions(directions)
        if info.pattern in (None, "raster"):
            given["bscan_direction"] = across
    for field, side in given.items():
        if (own := getattr(info, field)) not in (None, side):
            option, what = ("--laterality", "") if field == "laterality" else ("--directions", f" as the {field}")
            conflict = f"{option} gives {side}{what.replace('_', ' ')}, but the file says {own}"
            info = overrule(info, field, conflict, override=override)
    return replace(info, **given)


def parse_directions(directions: Sequence[str]) -> tuple[str, str]:
    """The two letters of "LS", "l s" or ("L", "S")."""
    letters = re.sub(r"[\s,]", "", "".join(map(str, directions))).upper()
    if not re.fullmatch("[LR][SI]|[SI][LR]", letters):
        raise InputError(
            "--directions names the patient's sides towards which the lateral and the B-scan index grow: "
            f"one of L and R and one of S and I, such as L S, not {directions!r}"
        )
    return letters[0], letters[1]
