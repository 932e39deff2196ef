"""Tells what a user chose for a training from what its bundle supplied, which may change with any release."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from monai.bundle import ConfigParser
from monai.bundle.utils import merge_kv

from angus_oct.runtime.running_config import WORKFLOW_IDS

# Where a training runs, and where its inputs lie, does not change what it is.
PLACE_IDS = ("bundle_root", "output_dir", "maps_dir", "device", "started")
INPUT_IDS = ("dataset_dir", "anomaly_dir", "layers_dir", "unlabelled_dir")
LENGTH_IDS = ("steps", "minutes", "epochs")

Configs = Mapping[str, dict[str, Any]]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def settings_of(config: Mapping[str, Any]) -> dict[str, str]:
    """A digest of each id that shapes the training. MONAI's parser writes each # as ::."""
    parsed = json.loads(json.dumps(config).replace("#", "::"))
    return {key: digest(value) for key, value in parsed.items() if key not in {*PLACE_IDS, *INPUT_IDS, *WORKFLOW_IDS}}


def overlaid(configs: Configs, overlays: Iterable[str]) -> dict[str, Any]:
    """A bundle's `train.json` under some of its other configs."""
    parser = ConfigParser(deepcopy(configs["train"]), globals=False)
    for key, value in (entry for name in overlays for entry in configs[name].items()):
        with suppress(KeyError):  # an overlay of another config
            merge_kv(parser, key, deepcopy(value))
    return parser.get()


def find_choices(settings: Mapping[str, str], configs: Configs) -> dict[str, list[str]]:
    """The bundle's overlays that most of the settings follow, and the ids that differ from what those give."""
    defaults, overlays = settings_of(configs["train"]).items(), []
    for name in sorted(configs):
        changes = settings_of(overlaid(configs, [name])).items() - defaults
        if 2 * len(changes & settings.items()) > len(changes):
            overlays.append(name)
    supplied = settings_of(overlaid(configs, overlays))
    return {"overlays": overlays, "chosen": sorted(key for key, _ in settings.items() - supplied.items())}


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """What the users of two trainings chose differently, by their records."""
    one, other = (record["parts"] | record["settings"] for record in (first, second))
    changed = sorted(key for key in {*first["chosen"], *second["chosen"]} if one.get(key) != other.get(key))
    return changed + ["overlays"] * (first["overlays"] != second["overlays"])


def differ_only_in_length(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether all else is the same, by their records: also what the bundle supplied, and the weights."""
    one, other = (record["settings"] | dict.fromkeys(LENGTH_IDS) for record in (first, second))
    return one == other and first["parts"] == second["parts"]


def is_longer(length: Mapping[str, Any], done: Mapping[str, Any]) -> bool:
    """Whether a config's `length` goes beyond the steps, minutes or epochs that a training has `done`."""
    steps = length["steps"] or length["epochs"] * (length["epoch_steps"] or 0)
    unit = "minutes" if length["minutes"] else "steps" if steps else "epochs"
    return (steps if unit == "steps" else length[unit]) > done.get(unit, math.inf)
