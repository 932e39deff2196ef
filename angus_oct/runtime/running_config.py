"""Lets a config look at itself: where it lies, and whether every setting given to it means something."""

import difflib
import inspect
import json
import re
from pathlib import Path
from typing import Any, TypeVar

from monai.bundle import ConfigParser, ConfigWorkflow
from monai.bundle.utils import DEFAULT_MLFLOW_SETTINGS

from angus_oct.errors import InputError

T = TypeVar("T")

MLFLOW_CONFIGS: Any = DEFAULT_MLFLOW_SETTINGS["configs"]
# Read by MONAI itself, so they need no reference.
WORKFLOW_IDS = {"_meta_", "imports", "initialize", "run", "finalize", *MLFLOW_CONFIGS}


def find_caller(kind: type[T]) -> T | None:
    # MONAI hands a config's expressions nothing but resolved values, so the call stack is the only way to the parser.
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), kind):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None


def running_config() -> dict[str, Any]:
    """The unresolved config that is being evaluated, with its overlays and overrides."""
    parser = find_caller(ConfigParser)
    if parser is None:
        raise RuntimeError("this component works only inside a bundle's config")
    return parser.get()


def own_folder() -> str:
    """The bundle that the running config belongs to, whatever the working directory."""
    workflow = find_caller(ConfigWorkflow)
    if workflow is None:
        raise InputError("set bundle_root to the bundle's folder")
    return str(workflow.config_root_path.resolve().parent)


def references(config: Any) -> set[str]:
    """The ids that a part of a config refers to, as `a` or `a#b`."""
    return {
        found.replace("::", "#") for found in re.findall(r"@(\w+(?:(?:#|::)\w+)?)", json.dumps(config, default=str))
    }


def check_settings(bundle_root: str) -> None:
    """Refuse a setting that nothing reads. MONAI would accept a mistyped override and run with the default."""
    config = running_config()
    given = _ids(config)
    known = WORKFLOW_IDS | references(config)
    known |= {reference.partition("#")[0] for reference in known}
    for file in Path(bundle_root, "configs").glob("*.json"):
        defined = ConfigParser.load_config_file(file)
        if defined.keys() <= config.keys():
            known |= _ids(defined)
    for unknown in sorted(given - known):
        hint = "".join(f"; did you mean '{close}'?" for close in difflib.get_close_matches(unknown, known, n=1))
        raise InputError(f"this config has no setting '{unknown}'{hint}")
    _check_values(config)


def _check_values(config: dict[str, Any]) -> None:
    """On the command line `false` and `null` arrive as text, which counts as true, and a folder `2027` as a number."""
    for key, value in config.items():
        if isinstance(value, dict):
            _check_values(value)
        elif isinstance(value, str) and value in ("false", "null"):
            raise InputError(f"'{key}' is the text '{value}'; write {'False' if value == 'false' else 'None'}")
        elif str(key).endswith("_dir") and isinstance(value, int | float):
            raise InputError(f"'{key}' is the number {value}; write the folder as ./{value}")


def _ids(config: dict[str, Any]) -> set[str]:
    return {*config, *(f"{section}#{key}" for section in ("train", "validate") for key in config.get(section, ()))}
