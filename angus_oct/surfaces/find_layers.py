"""Weak layer labels for training, as a dictionary transform."""

from collections.abc import Hashable, Mapping
from typing import Any

import torch
from monai.config import KeysCollection
from monai.data import MetaTensor
from monai.transforms import MapTransform

from angus_oct.surfaces.find import find_surfaces
from angus_oct.surfaces.layers import surfaces_to_layers


class FindLayersd(MapTransform):
    """Put the layer map of a rescaled healthy scan under `label_key`, unless the item brings its own."""

    def __init__(self, keys: KeysCollection = "image", *, label_key: str = "label") -> None:
        super().__init__(keys)
        if len(self.keys) != 1:
            raise ValueError(f"keys must name one image, not {keys!r}")
        self.label_key = label_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        if data.get(self.label_key) is not None:
            return dict(data)
        scan = data[self.keys[0]]
        # The surfaces run on through the empty columns that registration leaves at the sides.
        has_signal = scan.as_subclass(torch.Tensor).amax(2, keepdim=True) > 0
        layers = MetaTensor(surfaces_to_layers(find_surfaces(scan), scan.shape[2]) * has_signal)
        return {**data, self.label_key: layers.copy_meta_from(scan) if isinstance(scan, MetaTensor) else layers}
