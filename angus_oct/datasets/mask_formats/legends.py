"""Files beside a mask that name its values."""

import json
import re
from pathlib import Path

from angus_oct.datasets.class_names import default_number
from angus_oct.errors import InputError
from angus_oct.io.naming import name_of
from angus_oct.io.tables import read_text

ITK_SNAP_LINE = re.compile(r'^\s*(\d+)(?:\s+[\d.]+){6}\s+"(.*)"\s*$', re.MULTILINE)


def names_beside(path: Path) -> dict[int, str]:
    """From the measurements of the result that the mask belongs to, or from ITK-SNAP's label descriptions."""
    measurements = path.with_name("measurements.json")
    if "labels" in path.name.lower() and measurements.is_file():
        try:
            return {entry["label"]: name for name, entry in json.loads(read_text(measurements))["classes"].items()}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{measurements.name} beside it, which names its classes, is damaged") from error
    legends = (path.with_name(stem + suffix) for stem in (name_of(path), "labels") for suffix in (".label", ".txt"))
    for legend in filter(Path.is_file, legends):
        if lines := ITK_SNAP_LINE.findall(legend.read_text(encoding="utf-8-sig", errors="replace")):
            return {int(value): name for value, name in lines if int(value) and not default_number(name)}
    return {}
