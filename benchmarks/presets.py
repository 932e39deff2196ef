"""The settings of the `paper` preset, read from the bundles."""

import json
from typing import Any

from angus_oct.pipeline import find_bundle

TOY_WIDTH = 4


def paper_config(bundle: str) -> dict[str, Any]:
    return json.loads((find_bundle(bundle) / "configs" / "paper.json").read_bytes())


def paper_layers(*, toy: bool) -> dict[str, Any]:
    """The arguments of WeakAnD's layer network."""
    definition = paper_config("weakand")["network_def"]
    arguments = {key: definition[key] for key in ("out_channels", "dropout")}
    return arguments | {"channels": widths(definition, toy=toy)}


def widths(definition: dict[str, Any], *, toy: bool) -> list[int]:
    return [TOY_WIDTH if toy else width for width in definition["channels"]]
