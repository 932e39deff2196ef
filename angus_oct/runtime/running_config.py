"""Lets a config look at itself: where it lies, and whether every setting given to it means something."""

import difflib
import inspect
import json
from typing import Any, TypeVar

from monai.bundle import ConfigParser, ConfigWorkflow
from monai.bundle.utils import DEFAULT_MLFLOW_SETTINGS

from angus_oct.errors import InputError
from angus_oct.runtime.bundle_files import read_configs
from angus_oct.runtime.config_ids import MODEL_IDS, canonical, needed

T = TypeVar("T")

MLFLOW_CONFIGS: Any = DEFAULT_MLFLOW_SETTINGS["configs"]
# Read by MONAI itself, so they need no reference.
WORKFLOW_IDS = {"_meta_", "imports", "initialize", "run", "finalize", *MLFLOW_CONFIGS}
STANDALONE = ("train", "inference", "evaluate")
SECTIONS = ("train", "validate")


def own_folder() -> str:
    """The bundle that the running config belongs to, whatever the working directory."""
    workflow = _find_caller(ConfigWorkflow)
    if workflow is None:
        raise InputError("set bundle_root to the bundle's folder")
    return str(workflow.config_root_path.resolve().parent)


def check_settings(bundle_root: str) -> dict[str, Any]:
    """Refuse a setting that nothing reads, which MONAI would accept and ignore.

    Returns:
        The unresolved config that is being evaluated, with its overlays and overrides.
    """
    parser = _find_caller(ConfigParser)
    if parser is None:
        raise RuntimeError("this component works only inside a bundle's config")
    config = json.loads(json.dumps(parser.get(), default=str))
    applied = {name: _by_id(file) for name, file in read_configs(bundle_root).items() if file.keys() <= config.keys()}
    offered = {key for name in applied.keys() & STANDALONE for key in applied[name]}
    given = _by_id(config)
    # A federated client gives its evaluation the settings of its training.
    read = needed(given, [*WORKFLOW_IDS, *MODEL_IDS, *(["train#trainer"] if "evaluate" in applied else [])])
    for key in sorted(given.keys() - read):
        if key not in offered:
            hint = "".join(f"; did you mean '{close}'?" for close in difflib.get_close_matches(key, read, n=1))
            raise InputError(f"this config has no setting '{key}'{hint}")
        if all(key not in file or canonical(file[key]) != canonical(given[key]) for file in applied.values()):
            raise InputError(f"'{key}' would have no effect, as what reads it has been replaced")
    _check_values(config)
    return config


def _find_caller(kind: type[T]) -> T | None:
    # MONAI hands a config's expressions nothing but resolved values, so the call stack is the only way to the parser.
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), kind):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None


def _check_values(config: dict[str, Any]) -> None:
    """On the command line `false` and `null` arrive as text, which counts as true, and a folder `2027` as a number."""
    for key, value in config.items():
        if isinstance(value, dict):
            _check_values(value)
        elif isinstance(value, str) and value in ("false", "null"):
            raise InputError(f"'{key}' is the text '{value}'; write {'False' if value == 'false' else 'None'}")
        elif str(key).endswith("_dir") and isinstance(value, int | float):
            raise InputError(f"'{key}' is the number {value}; write the folder as ./{value}")


def _by_id(config: dict[str, Any]) -> dict[str, Any]:
    """With the entries of MONAI's two sections as ids of their own."""
    sections = {f"{section}#{key}": part for section in SECTIONS for key, part in config.get(section, {}).items()}
    return {key: part for key, part in config.items() if key not in SECTIONS} | sections
