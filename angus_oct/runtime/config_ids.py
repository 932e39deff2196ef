"""Which parts of a config depend on which."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

# With all that they refer to, these define a model.
MODEL_IDS = ("network_def", "labels", "outputs", "preprocessing", "inferer", "postprocessing")
# Where a model runs, and what is said about its scans, is no part of it.
LOCAL_IDS = ("bundle_root", "device", "dataset_dir", "output_dir", "reading", "spacing", "laterality")


def canonical(value: Any) -> str:
    """The same text for a part of a config before and after MONAI has parsed it."""
    return json.dumps(value, sort_keys=True, default=str).replace("::", "#")


def references(value: Any) -> set[str]:
    """The ids that a part of a config refers to, as `a` or `a#b`."""
    return set(re.findall(r"@(\w+(?:#\w+)?)", canonical(value)))


def needed(config: Mapping[str, Any], ids: Iterable[str], *, but: Collection[str] = ()) -> dict[str, Any]:
    """The entries for `ids` and for all that they refer to, without looking into those in `but`."""
    found, waiting = set(), list(ids)
    while waiting:
        key = waiting.pop()
        key = key if key in config else key.partition("#")[0]
        if key in config and key not in found and key not in but:
            found.add(key)
            waiting += references(config[key])
    return {key: value for key, value in config.items() if key in found}
