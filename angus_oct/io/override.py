"""What happens when the user and a header disagree."""

from dataclasses import replace

from angus_oct.errors import InputError
from angus_oct.io.scan import ScanInfo


def overrule(info: ScanInfo, field: str, conflict: str, *, override: bool) -> ScanInfo:
    """Record that the user's value of a field wins, or refuse if they did not ask for that."""
    if not override:
        raise InputError(f"{conflict}; add --override if the file is wrong")
    overridden = tuple(dict.fromkeys((*info.overridden, field)))
    return replace(info, overridden=overridden).warn(f"The header is overridden (--override): {conflict}.")
