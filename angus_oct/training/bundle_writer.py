"""Turns a finished training into a complete bundle that runs anywhere, alone."""

import hashlib
import io
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from angus_oct.errors import InputError
from angus_oct.inference.weights import WEIGHTS, shipped_bundle
from angus_oct.io.files import write_whole
from angus_oct.results.folders import fingerprint
from angus_oct.runtime.bundle_files import TRAINING_RECORD
from angus_oct.runtime.config_ids import LOCAL_IDS, MODEL_IDS, needed
from angus_oct.runtime.running_config import WORKFLOW_IDS, check_settings

FORMAT_VERSION = 1

# Where and how a training runs does not change what it is.
PLACE_IDS = ("bundle_root", "output_dir", "device", "started")
INPUT_IDS = ("dataset_dir", "anomaly_dir", "layers_dir", "weakand", "retina_bundle")

CARD = """# {name}, trained on your data

The figures of the shipped `{name}` model do not apply to these weights. `configs/train.json` holds every setting of
the training, and `configs/training_record.json` its scans, patients and validation scores.

```
python -m monai.bundle run --config_file configs/inference.json --dataset_dir SCANS --output_dir RESULTS
```

Research use only. This is not a medical device.
"""


class BundleWriter:
    """Writes the running training's bundle to `output_dir`, with every override in its configs.

    Args:
        split: the items that the training uses, by their role. They are recorded with the bundle.
        carry: ids that `inference.json` takes from the running config, with everything that they refer to.
        config: the running one, from `check_settings`.
        values: ids that it takes as the values given here. "labels" also goes into the metadata.
        built_on: the hashes of the models that this one takes its parts from.
    """

    def __init__(
        self,
        *,
        bundle_root: str,
        output_dir: str,
        split: Mapping[str, Sequence[dict]],
        carry: Sequence[str] = MODEL_IDS,
        config: Mapping[str, Any] | None = None,
        values: Mapping[str, Any] | None = None,
        built_on: Sequence[str] = (),
    ) -> None:
        self.source, self.folder = Path(bundle_root).resolve(), Path(output_dir).resolve()
        if self.folder == self.source or self.folder.is_relative_to(shipped_bundle("")):
            raise InputError(f"training would overwrite the bundle in {self.folder}; choose another output_dir")
        self.lock = FileLock(self.folder / ".lock", blocking=False)
        self.config = config or check_settings(bundle_root)
        self.carry, self.values = carry, dict(values or {})
        self.scans = {role: [_describe(item) for item in items] for role, items in split.items()}
        settings = {key: value for key, value in self.config.items() if key not in {*PLACE_IDS, *WORKFLOW_IDS}}
        self.settings = {key: _digest(value) for key, value in settings.items() if key not in INPUT_IDS}
        self.settings |= {"scans": _digest(self.scans), "parts": _digest(built_on)}

    def is_finished(self) -> bool:
        """Whether `output_dir` already holds this very training's result. Any other model there is an error."""
        if not (self.folder / WEIGHTS).exists():
            return False
        record = self.folder / TRAINING_RECORD
        self.check_same(json.loads(record.read_bytes())["settings"] if record.exists() else {})
        return True

    def check_same(self, settings: Mapping[str, str]) -> None:
        changed = sorted({key for key, _ in settings.items() ^ self.settings.items()})
        if changed:
            difference = f" with other {', '.join(changed)}" if settings else ""
            raise InputError(f"{self.folder} holds a training{difference}; choose another folder, or delete it")

    def write(self, weights: Mapping[str, torch.Tensor], **outcome: Any) -> None:
        """The weights come last, so a bundle that has them is whole."""
        shutil.copytree(
            self.source / "configs", self.folder / "configs", copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        shutil.copyfile(self.source / "LICENSE", self.folder / "LICENSE")
        train, metadata = self._read("train.json"), self._read("metadata.json")
        model = needed(self.config, self.carry, but=[*LOCAL_IDS, *self.values])
        if "labels" in self.values:
            _set_output_classes(metadata, self.values["labels"])
        for name, content in {
            "train.json": self._training_config(train),
            "inference.json": self._read("inference.json") | model | self.values,
            "metadata.json": metadata | {"data_source": "The scans in training_record.json"},
            TRAINING_RECORD.name: {
                "format_version": FORMAT_VERSION,
                **outcome,
                **self.scans,
                "settings": self.settings,
            },
        }.items():
            write_whole(self.folder / "configs" / name, json.dumps(content, indent=2) + "\n")
        write_whole(self.folder / "docs" / "README.md", CARD.format(name=metadata["name"]))
        save_weights(self.folder, weights)

    def _read(self, name: str) -> dict[str, Any]:
        return json.loads((self.source / "configs" / name).read_bytes())

    def _training_config(self, default: dict[str, Any]) -> dict[str, Any]:
        config = {key: value for key, value in self.config.items() if key != "_meta_"}
        return config | {key: default[key] for key in PLACE_IDS if key in default}


def save_weights(bundle: Path, weights: Mapping[str, torch.Tensor]) -> None:
    save_tensors(bundle / WEIGHTS, {key: tensor.cpu().contiguous() for key, tensor in weights.items()})


def save_tensors(path: Path, content: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_whole(path, buffer.getvalue())


def _describe(item: dict) -> dict[str, Any]:
    masks = [hashlib.sha256(Path(item[key]).read_bytes()).hexdigest() for key in ("label", "anomaly") if key in item]
    scan = {"name": item["image"].name, "patient": item.get("patient"), "input": fingerprint(item["image"])}
    return scan | {"masks": _digest(masks)}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _set_output_classes(metadata: dict[str, Any], labels: Mapping[str, int]) -> None:
    channels = {"0": "background"} | {str(label): name for name, label in labels.items()}
    metadata["network_data_format"]["outputs"]["pred"] |= {"num_channels": len(channels), "channel_def": channels}
