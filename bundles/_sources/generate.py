"""Writes each bundle's standalone configs from the sources beside this file. With --check, only compares them.

`<bundle>/<name>.json` becomes `bundles/<bundle>/configs/<name>.json`, except `model.json`, which the others include.
In any object, "include" lists files, or `file#id`, whose entries come first. A key `a#b` sets an entry within `a`,
and a value "%file#id" is copied from there.
"""

import json
import sys
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from angus_oct import __version__

SOURCES = Path(__file__).parent
WIDTH = 120


def read(name: str) -> Any:
    file, *ids = name.split("#")
    text = (SOURCES / f"{file}.json").read_text("utf-8").replace("$VERSION", __version__)
    return reduce(getitem, ids, json.loads(text, object_hook=expanded))


def expanded(source: dict[str, Any]) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for name in source.pop("include", ()):
        config |= read(name)
    for key, value in source.items():
        *parents, last = key.split("#")
        reduce(getitem, parents, config)[last] = read(value[1:]) if str(value).startswith("%") else value
    return config


def settings_first(config: dict[str, Any]) -> dict[str, Any]:
    def place(key: str) -> tuple[bool, bool, bool, bool]:
        text = json.dumps(config[key])
        return key != "imports", key in ("initialize", "run"), "_target_" in text or "@" in text, "$" in text

    return {key: config[key] for key in sorted(config, key=place)}


def with_channels(metadata: dict[str, Any], bundle: str) -> dict[str, Any]:
    """Unless the metadata names the network's channels, they are the background and the model's labels."""
    output, labels = metadata["network_data_format"]["outputs"]["pred"], read(f"{bundle}/model#labels")
    names = output.setdefault("channel_def", {0: "background"} | {label: name for name, label in labels.items()})
    output["num_channels"] = len(names)
    return metadata


def layout(value: Any, indent: str = "", head: str = "") -> str:
    """JSON that breaks only the lines which would be too long."""
    line = indent + head + json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict | list) or (indent and len(line) < WIDTH):
        return line
    if isinstance(value, dict):
        ends, entries = "{}", [layout(entry, indent + "  ", f'"{key}": ') for key, entry in value.items()]
    else:
        ends, entries = "[]", [layout(entry, indent + "  ") for entry in value]
    return f"{indent}{head}{ends[0]}\n" + ",\n".join(entries) + f"\n{indent}{ends[1]}"


def generated() -> Iterator[tuple[Path, str]]:
    for bundle in sorted(model.parent.name for model in SOURCES.glob("*/model.json")):
        configs = SOURCES.parent / bundle / "configs"
        yield configs / "logging.conf", (SOURCES / "shared" / "logging.conf").read_text()
        for name in {source.stem for source in (SOURCES / bundle).glob("*.json")} - {"model"}:
            config = read(f"{bundle}/{name}")
            config = with_channels(config, bundle) if name == "metadata" else settings_first(config)
            yield configs / f"{name}.json", layout(config) + "\n"


if __name__ == "__main__":
    stale = {path: text for path, text in generated() if not path.exists() or path.read_text("utf-8") != text}
    if stale and "--check" in sys.argv:
        sys.exit(f"Edit {SOURCES} and run `make configs`. These differ from it: {', '.join(map(str, stale))}")
    for path, text in stale.items():
        path.write_text(text, "utf-8")
