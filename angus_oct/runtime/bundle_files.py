"""The JSON files in a bundle's folder."""

import json
from pathlib import Path
from typing import Any

TRAINING_RECORD = Path("configs", "training_record.json")


def read_config(bundle: str | Path, name: str) -> dict[str, Any]:
    return json.loads(Path(bundle, "configs", f"{name}.json").read_bytes())


def read_training_record(bundle: str | Path) -> dict[str, Any]:
    """Empty for a shipped or an exported bundle."""
    return read_config(bundle, TRAINING_RECORD.stem) if Path(bundle, TRAINING_RECORD).exists() else {}
