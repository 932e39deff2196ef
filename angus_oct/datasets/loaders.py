"""The transforms through which configs read scans and labels. Unlike `LoadImaged`, they never try another reader."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform

from angus_oct.datasets.masks import read_mask
from angus_oct.io.reading import read_scan


class LoadScand(MapTransform):
    """Replace each key's `ScanSource` or path by its scan. See `read_scan`. A scan that is already read stays."""

    def __init__(
        self,
        keys: KeysCollection,
        spacing: Sequence[float] | None = None,
        laterality: str | None = None,
        allow_missing_keys: bool = False,
        **reading: Any,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.reading = {"spacing": spacing, "laterality": laterality, **reading}

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        item = dict(data)
        for key in self.key_iterator(item):
            if not isinstance(item[key], torch.Tensor):
                item[key] = read_scan(item[key], **self.reading)
        return item


class LoadLabeld(MapTransform):
    """Replace each key's path by its mask, on the grid of the scan under `image_key`. See `read_mask`.

    A dataset's item says under `<key>_values` which stored value is which class. That entry is used up.
    """

    def __init__(
        self, keys: KeysCollection = "label", image_key: str = "image", allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.image_key = image_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        item = dict(data)
        for key in self.key_iterator(item):
            item[key] = read_mask(item[key], like=item[self.image_key], values=item.pop(f"{key}_values", None))
        return item
