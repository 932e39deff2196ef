"""The copy that a training keeps of all that it began from, so that it can resume whatever is installed by then."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from angus_oct.inference.weights import WEIGHTS
from angus_oct.io.files import write_whole
from angus_oct.runtime.bundle_files import TRAINING_RECORD

BEGINNING = "beginning"


def write_configs(bundle: Path, configs: Mapping[str, Any]) -> None:
    for name, config in configs.items():
        write_whole(bundle / "configs" / f"{name}.json", json.dumps(config, indent=2) + "\n")


def copy_bundle(source: Path, target: Path, *, weights: bool = False) -> None:
    """Its configs and licence, as files that can be written to."""
    shutil.copytree(source / "configs", target / "configs", copy_function=shutil.copyfile, dirs_exist_ok=True)
    shutil.copyfile(source / "LICENSE", target / "LICENSE")
    if weights:
        write_whole(target / WEIGHTS, (source / WEIGHTS).read_bytes())


def write_beginning(
    folder: Path, *, source: Path, configs: Mapping[str, Any], parts: Mapping[str, Path], record: Mapping[str, Any]
) -> None:
    """Make `folder` a bundle without weights that has these configs, and a copy of each of the `parts` inside it."""
    shutil.rmtree(folder, ignore_errors=True)
    copy_bundle(source, folder)
    for name, bundle in parts.items():
        copy_bundle(bundle, folder / name, weights=True)
    write_configs(folder, {**configs, TRAINING_RECORD.stem: record})
