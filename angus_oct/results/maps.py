"""Finds and loads each scan's anomaly or layer map, among our own results or in a user's folder."""

import json
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from monai.config import KeysCollection
from monai.transforms import MapTransform

from angus_oct.datasets.masks import read_mask
from angus_oct.errors import InputError
from angus_oct.io import ScanSource
from angus_oct.results.record import RECORD, fingerprint

MAP_SUFFIXES = (".nii.gz", ".nii", ".png", ".tif", ".tiff", ".mhd", ".mha", ".nrrd")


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
            mask = read_mask(data[key], like=data[self.image_key], values=loaded.pop(f"{key}_values", None))
            if (highest := mask.max()) > self.highest:
                if self.highest > 1 or ((mask > 0) & (mask < highest)).any():
                    raise InputError(f"{data[key]} holds values up to {int(highest)}, not 0 to {self.highest}")
                mask.clamp_max_(1)
            loaded[key] = mask
        return loaded
