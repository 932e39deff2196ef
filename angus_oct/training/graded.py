"""Leaves out the B-scans that nobody graded, which would cost steps and memory and teach nothing."""

from collections.abc import Hashable, Mapping
from typing import Any

import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform

from angus_oct.datasets.masks import NOT_GRADED


class GradedBScansd(MapTransform):
    """Keeps the B-scans of each key in which a pixel of `label_key` is graded. Of a scan with none, the first stays."""

    def __init__(self, keys: KeysCollection = ("image", "label"), label_key: str = "label") -> None:
        super().__init__(keys)
        self.label_key = label_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        graded = data[self.label_key].as_subclass(torch.Tensor).amin((0, 1, 2)) < NOT_GRADED
        if graded.all():
            return dict(data)
        kept = graded.nonzero().flatten().tolist() or [0]
        return {**data, **{key: data[key][..., kept] for key in self.key_iterator(data)}}
