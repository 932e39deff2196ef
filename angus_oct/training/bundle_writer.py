"""Looks after a training's folder: what it began from, and in the end a complete bundle that runs anywhere, alone."""

import hashlib
import io
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from angus_oct.datasets.mask_formats import mask_files
from angus_oct.errors import InputError
from angus_oct.inference.weights import WEIGHTS, shipped_bundle
from angus_oct.io.files import write_whole
from angus_oct.io.naming import name_of
from angus_oct.results.record import fingerprint
from angus_oct.runtime.bundle_files import (
    TRAINING_RECORD,
    read_config,
    read_configs,
    read_training_record,
    released_configs,
    seen_scans,
)
from angus_oct.runtime.config_ids import LOCAL_IDS, MODEL_IDS, needed
from angus_oct.runtime.devices import rank, wait_for_processes
from angus_oct.runtime.running_config import check_settings
from angus_oct.training.beginning import BEGINNING, copy_bundle, write_beginning, write_configs
from angus_oct.training.choices import (
    INPUT_IDS,
    LENGTH_IDS,
    PLACE_IDS,
    differ_only_in_length,
    differences,
    digest,
    find_choices,
    is_longer,
    overlaid,
    settings_of,
)

CHECKPOINT = "checkpoint.pt"
FORMAT_VERSION = 1
OWN_START = {"from_scratch": False, "start_from": "$None if @from_scratch else @bundle_root"}

CARD = """# {name}, trained on your data

The figures of the shipped `{name}` model do not apply to these weights. `configs/train.json` holds every setting of
the training, and starts from these weights. `configs/training_record.json` has its scans, patients and scores.

```
python -m monai.bundle run --config_file configs/inference.json --dataset_dir SCANS --output_dir RESULTS
```

Research use only. This is not a medical device.
"""


class BundleWriter:
    """Writes the running training's bundle to `output_dir`, with every override in its configs.

    Args:
        split: the items that the training uses, by their role. They are recorded with the bundle.
        config: the running one, from `check_settings`.
        carry: ids that `inference.json` takes from it, with everything that they refer to.
        values: ids that it takes as the values given here. "labels" also goes into the metadata.
        train_values: ids that its `train.json` takes as the values given here.
        length: the steps, minutes, epochs and epoch_steps. With them, a longer run continues the one in the folder.
        parts: the bundles whose weights the training uses, by the id that names each.
        built_on: unused; configs of version 0.1 give it.
    """

    def __init__(
        self,
        *,
        bundle_root: str,
        output_dir: str,
        split: Mapping[str, Sequence[dict]],
        config: Mapping[str, Any] | None = None,
        carry: Sequence[str] = MODEL_IDS,
        values: Mapping[str, Any] | None = None,
        train_values: Mapping[str, Any] | None = None,
        length: Mapping[str, Any] | None = None,
        parts: Mapping[str, str | None] | None = None,
        built_on: Sequence[str] = (),
    ) -> None:
        self.source, self.folder = Path(bundle_root).resolve(), Path(output_dir).resolve()
        if self.folder == self.source or self.folder.is_relative_to(shipped_bundle("")):
            raise InputError(f"training would overwrite the bundle in {self.folder}; choose another output_dir")
        self.beginning, self.checkpoint = self.folder / BEGINNING, self.folder / CHECKPOINT
        self.lock = FileLock(self.folder / ".lock", blocking=False)
        self.carry, self.values = carry, dict(values or {})
        self.train_values, self.length = dict(train_values or {}), length
        self.split, self.scans = split, {role: [_describe(item) for item in items] for role, items in split.items()}
        self.parts = {key: Path(path) for key, path in (parts or {}).items() if path and Path(path, WEIGHTS).exists()}
        self.running, default = config or check_settings(bundle_root), read_config(self.source, "train")
        if self.source == self.beginning:
            self.config, self.record = default, read_training_record(self.source)
        else:
            self.config = {key: (default if key in PLACE_IDS else self.running).get(key) for key in self.running}
            self.config.pop("_meta_", None)
            self.record = self._own_record()

    def is_finished(self) -> bool:
        """Whether `output_dir` holds this training's result. Another training there, finished or not, is an error."""
        recorded = self._recorded()
        if recorded is not None and (changed := differences(recorded, self.record)):
            if self._continues(recorded):
                return False
            advice = "choose another folder, or delete it"
            if self.length and {*changed} <= {*LENGTH_IDS}:
                advice = f"only a longer one with the same shipped configs and weights continues there, so {advice}"
            raise InputError(f"{self.folder} holds a training with other {', '.join(changed)}; {advice}")
        return (self.folder / WEIGHTS).exists() and not self.checkpoint.exists()

    def begin(self) -> None:
        """Keep what the training starts from. Until its first checkpoint, another one may take the folder."""
        if not self.checkpoint.exists():
            configs = {"train": self.config}
            write_beginning(self.beginning, source=self.source, configs=configs, parts=self.parts, record=self.record)
        elif self._continues(self._recorded()):
            write_configs(self.beginning, {"train": self.config, TRAINING_RECORD.stem: self.record})

    def resuming_settings(self) -> dict[str, Any] | None:
        """The overrides with which to run `beginning`, if this training was begun with other configs or weights."""
        recorded = self._recorded()
        if recorded is None or all(recorded[key] == self.record[key] for key in ("settings", "parts")):
            return None
        if self._continues(recorded):
            return None
        if rank() == 0 and not read_training_record(self.beginning):
            self._begin_as_released(recorded)
        wait_for_processes()
        begun = read_config(self.beginning, "train")
        places = {key: self.running.get(key) for key in INPUT_IDS}
        places |= {key: self.running[key] for key in PLACE_IDS if self.running.get(key) != self.config.get(key)}
        if "maps_dir" not in begun:
            places["anomaly_dir"] = places["anomaly_dir"] or self.running.get("maps_dir")
        places |= {key: self.beginning / key for key in recorded["parts"] if (self.beginning / key).exists()}
        places |= {"bundle_root": self.beginning, "output_dir": self.folder}
        return {key: place for key, place in places.items() if key in begun}

    def write(self, weights: Mapping[str, torch.Tensor], **outcome: Any) -> None:
        """The weights come last, so a bundle that has them is whole."""
        source = self.beginning if self.beginning.exists() else self.source
        inference, metadata = read_config(source, "inference"), read_config(source, "metadata")
        if "labels" in self.values:
            _set_output_classes(metadata, self.values["labels"])
        configs = {
            "train": self.config | self.train_values | (OWN_START if "start_from" in self.config else {}),
            "inference": inference | needed(self.config, self.carry, but=[*LOCAL_IDS, *self.values]) | self.values,
            "metadata": metadata | {"data_source": "The scans in training_record.json"},
            TRAINING_RECORD.stem: {**outcome, **self.scans, **self.record},
        }
        copy_bundle(source, self.folder)
        write_configs(self.folder, configs)
        write_whole(self.folder / "docs" / "README.md", CARD.format(name=metadata["name"]))
        save_weights(self.folder, weights)
        self.checkpoint.unlink(missing_ok=True)
        shutil.rmtree(self.beginning, ignore_errors=True)

    def _continues(self, recorded: Mapping[str, Any] | None) -> bool:
        """Whether this is the recorded training with another length, which lies beyond what that one has done."""
        if not self.length or not recorded or recorded["settings"] == self.record["settings"]:
            return False
        if not differ_only_in_length(recorded, self.record):
            return False
        if not self.checkpoint.exists():
            return is_longer(self.length, recorded)
        run = torch.load(self.checkpoint, "cpu", weights_only=True)["run"]
        return is_longer(self.length, run | {"steps": run["iteration"], "epochs": run["epoch"]})

    def _own_record(self) -> dict[str, Any]:
        unnamed = {role: [scan | {"name": None} for scan in scans] for role, scans in self.scans.items()}
        settings = settings_of(self.config) | {"scans": digest(unnamed)}
        choices = find_choices(settings, read_configs(self.source))
        # A part is known by its weights, wherever it lies. Those to start from need not outlive the start.
        settings = {key: value for key, value in settings.items() if key not in self.parts.keys() - {"start_from"}}
        parts = {key: _file_digest(bundle / WEIGHTS) for key, bundle in self.parts.items()}
        inherited = seen_scans(read_training_record(self.parts["start_from"])) if "start_from" in self.parts else []
        record = {"format_version": FORMAT_VERSION, "settings": settings, "parts": parts, "inherited": inherited}
        return record | choices

    def _recorded(self) -> dict[str, Any] | None:
        """The record of the training that the folder holds. Version 0.1 recorded the settings alone."""
        if self.checkpoint.exists():
            record = read_training_record(self.beginning) or torch.load(self.checkpoint, "cpu", weights_only=True)
        elif (self.folder / WEIGHTS).exists():
            record = read_training_record(self.folder)
        else:
            return None
        if "settings" not in record:
            raise InputError(f"{self.folder} holds a model already; choose another folder, or delete it")
        if "chosen" in record:
            return record
        settings = {key: value for key, value in record["settings"].items() if key != "parts"}
        if settings["scans"] in _released_digests(self.split):
            settings["scans"] = self.record["settings"]["scans"]
        return self.record | {"settings": settings} | find_choices(settings, self._released())

    def _begin_as_released(self, recorded: Mapping[str, Any]) -> None:
        configs = self._released()
        train = overlaid(configs, recorded["overlays"])
        ids = {*recorded["chosen"], *(train.keys() & [*self.record["chosen"], *INPUT_IDS])} - {"scans"}
        configs["train"] = train | {key: value for key, value in self.config.items() if key in ids}
        write_beginning(self.beginning, source=self.source, configs=configs, parts={}, record=recorded)

    def _released(self) -> dict[str, Any]:
        """The configs that a training of version 0.1 came from: its own bundle's, if that has stayed as it was."""
        configs = read_configs(self.source)
        return released_configs(configs["metadata"]["name"]) if "job" in configs["inference"] else configs


def has_begun(output_dir: str | Path) -> bool:
    """Whether a training's folder holds a checkpoint or its result."""
    return any(Path(output_dir, file).exists() for file in (CHECKPOINT, WEIGHTS))


def save_weights(bundle: Path, weights: Mapping[str, torch.Tensor]) -> None:
    buffer = io.BytesIO()
    torch.save({key: tensor.cpu().contiguous() for key, tensor in weights.items()}, buffer)
    write_whole(bundle / WEIGHTS, buffer.getvalue())


def _describe(item: dict) -> dict[str, Any]:
    masks = [_file_digest(file) for key in ("label", "anomaly") if key in item for file in mask_files(Path(item[key]))]
    scan = {"name": item["image"].name, "patient": item.get("patient"), "input": fingerprint(item["image"])}
    return scan | {"masks": digest([*masks, *getattr(item.get("label"), "bscans", ())])}


def _released_digests(split: Mapping[str, Sequence[dict]]) -> Iterator[str]:
    """Version 0.1 read only the first file of a mask, and named a scan after its folders only where it had to."""

    def describe(item: dict, short: bool) -> dict[str, Any]:
        source, masks = item["image"], [Path(item[key]) for key in ("label", "anomaly") if key in item]
        first_files = digest([_file_digest(mask) for mask in masks if mask.is_file()])
        return _describe(item) | {"name": name_of(source.path) if short else source.name, "masks": first_files}

    for short in (False, True):
        yield digest({role: [describe(item, short) for item in items] for role, items in split.items()})


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _set_output_classes(metadata: dict[str, Any], labels: Mapping[str, int]) -> None:
    channels = {"0": "background"} | {str(label): name for name, label in labels.items()}
    metadata["network_data_format"]["outputs"]["pred"] |= {"num_channels": len(channels), "channel_def": channels}
