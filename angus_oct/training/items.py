"""The lists of items that configs hand to their datasets.

Without a `dataset_dir` they are empty, so that tools can inspect a bundle that has no data. `require_scans` then keeps
it from running.
"""

import json
from collections.abc import Hashable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

from monai.config import KeysCollection
from monai.transforms import MapTransform

from angus_oct.datasets.classes import parse_classes
from angus_oct.datasets.discovery import find_scans
from angus_oct.datasets.labelled import read_dataset
from angus_oct.datasets.masks import read_mask
from angus_oct.datasets.splits import split_dataset
from angus_oct.errors import InputError
from angus_oct.io import ScanSource
from angus_oct.results.folders import RECORD, fingerprint
from angus_oct.runtime.devices import rank, shard

MAP_SUFFIXES = (".nii.gz", ".nii", ".png", ".tif", ".tiff", ".mhd", ".mha", ".nrrd")


def label_values(classes: str | Sequence[str], baseline: bool = False) -> dict[str, int]:
    """The label of each class that a model gives: 1 to M, and M+1 for `anomaly` unless it is the baseline."""
    names = [*parse_classes(classes), *([] if baseline else ["anomaly"])]
    return {name: label for label, name in enumerate(names, 1)}


def inference_items(dataset_dir: Any, output_dir: str | None = None) -> list[dict]:
    """This process's share of the scans under `dataset_dir`."""
    sources = find_scans(dataset_dir, exclude=output_dir) if dataset_dir else []
    return [{"image": source} for source in shard(sources)]


def healthy_items(dataset_dir: Any, layers_dir: str | None = None) -> list[dict]:
    """Healthy scans, with their layer maps if the user has any."""
    sources = find_scans(dataset_dir, exclude=layers_dir) if dataset_dir else []
    items = [{"image": source} for source in sources]
    return items if layers_dir is None else with_maps(items, layers_dir, kind="layers", key="label")


def training_split(
    dataset_dir: str | None,
    classes: str | Sequence[str],
    *,
    anomaly_dir: str | None = None,
    baseline: bool = False,
    fold: str | None = None,
    seed: int = 0,
    patient_share: float = 1.0,
) -> dict[str, list[dict]]:
    """The "train", "validate" and "test" items of a dataset. Unless `baseline`, training items get their maps."""
    if not dataset_dir:
        return {"train": [], "validate": [], "test": []}
    dataset = read_dataset(dataset_dir, classes)
    split = split_dataset(dataset, fold=fold, seed=seed, patient_share=patient_share)
    if baseline:
        return split
    if anomaly_dir is None:
        raise InputError("set anomaly_dir to the output of the anomaly_maps bundle, or set baseline to true")
    return split | {"train": with_maps(split["train"], anomaly_dir, kind="anomaly", key="anomaly")}


def require_scans(items: Sized) -> None:
    """MONAI reports success on an empty dataset. Only a process whose share of the scans is empty may do so."""
    if not len(items) and rank() == 0:
        raise InputError("there are no scans; set dataset_dir")


def with_maps(items: Sequence[dict], folder: str | Path, *, kind: str, key: str) -> list[dict]:
    """The items, each with the path of its scan's map under `key`."""
    maps = find_maps(folder, [item["image"] for item in items], kind=kind)
    return [item | {key: path} for item, path in zip(items, maps, strict=True)]


def find_maps(folder: str | Path, sources: Sequence[ScanSource], *, kind: str) -> list[Path]:
    """Each scan's map in a folder: `<name>/<kind>.nii.gz`, or `<name>` with any image suffix.

    Our own results record the scan that they were made from. They are matched by that, whatever they are named.
    """
    recorded = {record.parent: json.loads(record.read_bytes())["input"] for record in Path(folder).glob(f"*/{RECORD}")}
    by_input = {digest: result for result, digest in recorded.items() if not result.name.startswith(".")}

    def find(source: ScanSource) -> Path:
        named = Path(folder, source.name)
        result = by_input.get(fingerprint(source), named) if by_input else named
        if result is named and named in recorded:
            raise InputError(f"{named} was made from another scan than {source.path}; make the maps again")
        for path in (Path(f"{stem}{suffix}") for stem in (result / kind, named) for suffix in MAP_SUFFIXES):
            if path.is_file():
                return path
        raise InputError(f"{source.path} has no {kind} map: {named / kind}.nii.gz is missing")

    return [find(source) for source in sources]


class LoadMapd(MapTransform):
    """Reads anomaly or layer maps onto the grid of a scan that is already loaded.

    Args:
        highest: the highest value that a map may hold. A map of 0 and one other value counts as 0/1 if this is 1.
    """

    def __init__(
        self, keys: KeysCollection, *, highest: int, image_key: str = "image", allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.highest, self.image_key = highest, image_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        loaded = dict(data)
        for key in self.key_iterator(data):
            mask = read_mask(data[key], like=data[self.image_key])
            if (highest := mask.max()) > self.highest:
                if self.highest > 1 or ((mask > 0) & (mask < highest)).any():
                    raise InputError(f"{data[key]} holds values up to {int(highest)}, not 0 to {self.highest}")
                mask.clamp_max_(1)
            loaded[key] = mask
        return loaded
