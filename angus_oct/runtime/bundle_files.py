"""The JSON files in a bundle's folder."""

import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

TRAINING_RECORD = Path("configs", "training_record.json")
RELEASED = Path(__file__).with_name("configs-0.1.zip")


def read_config(bundle: str | Path, name: str) -> dict[str, Any]:
    return json.loads(Path(bundle, "configs", f"{name}.json").read_bytes())


def read_configs(bundle: str | Path) -> dict[str, dict[str, Any]]:
    return _by_name(Path(bundle, "configs").glob("*.json"))


def released_configs(name: str) -> dict[str, dict[str, Any]]:
    """The configs of a bundle as version 0.1 shipped it. Its interrupted trainings kept no copy of them."""
    return _by_name(file for file in zipfile.Path(RELEASED, f"{name}/configs/").iterdir() if file.suffix == ".json")


def read_training_record(bundle: str | Path) -> dict[str, Any]:
    """Empty for a shipped or an exported bundle."""
    return read_config(bundle, TRAINING_RECORD.stem) if Path(bundle, TRAINING_RECORD).exists() else {}


def seen_scans(record: Mapping[str, Any], roles: Iterable[str] = ("train", "validate")) -> list[dict[str, Any]]:
    """A training's scans in these roles, and all that shaped the weights which it started from."""
    return [scan for role in ("inherited", *roles) for scan in record.get(role, ())]


def _by_name(files: Iterable[Any]) -> dict[str, dict[str, Any]]:
    return {file.stem: json.loads(file.read_bytes()) for file in files}
