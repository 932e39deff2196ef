"""Why a scan failed, as a table may hold it: without the paths, which are often named after patients."""

import os
import re
from pathlib import Path

from angus_oct.io.source import ScanSource

_LEADING_PATH = re.compile(r"^(/|[A-Za-z]:\\|\\\\).*?: ")
_PATH = re.compile(r"(?<![\w.])(/|[A-Za-z]:\\)([^/\\\s]+[/\\])+[^/\\\s'\"]*")
_PART_OF_A_SCAN = re.compile(r"\w[^\s/]*\.(z?raw|tiff?|png|jpe?g|bmp)\b", re.IGNORECASE)


def without_paths(cause: str, source: ScanSource | None = None, folder: Path | None = None) -> str:
    """A listed scan loses its files' names too.

    Args:
        folder: the scan's result folder.
    """
    stand_ins: dict[str, str] = {}
    if folder:
        for place in (folder, folder.absolute()):
            stand_ins |= {f"{place}{os.sep}": "", str(place): "its result folder"}
            stand_ins[f"{place.with_name(f'.{place.name}.partial')}{os.sep}"] = ""
    if source:
        cause = cause.removeprefix(f"{source.path}: ")
        for file in (source.path, *source.files):
            name = "a file" if source.entry else file.name
            stand_ins |= {str(file): name, os.path.realpath(file): name, f"{file.parent}{os.sep}": ""}
            if source.entry and (file.suffix or len(file.name) > 3) and file in source.files:
                stand_ins[file.name] = name
    stand_ins.pop(os.sep * 2, None)
    if found := sorted((text for text in stand_ins if text in cause), key=len, reverse=True):
        cause = re.sub("|".join(map(re.escape, found)), lambda match: stand_ins[match[0]], cause)
    cause = _PATH.sub("…", _LEADING_PATH.sub("", cause))
    return _PART_OF_A_SCAN.sub("a file", cause) if source and source.entry else cause
