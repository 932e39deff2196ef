"""Holding predicted lesions to their definitions' sizes."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import MapTransform, Transform
from scipy import ndimage

from angus_transforms._arguments import whole
from angus_transforms._bscans import as_batch, as_sample
from angus_transforms._hits import first_and_last
from angus_transforms.resample import MODEL_SPACING_MM
from angus_transforms.runs import PED_WIDTH_MM, run_lengths
from angus_transforms.small_components import remove_small_components

# Foci are specks by nature.
SIZED = (("irf",), ("srf",), ("shrm",), ("ped", "drusen"))
ONL, STREAK_ROWS = 6, 9


class TidyLesions(Transform):
    """Drop specks of `irf`, `srf`, `shrm`, `ped` and `drusen`, and tell the last two apart by their width.

    A lift of the RPE is `ped` where it runs on for 350 µm or more along the B-scan, if both are among the classes.
    Given the layers, it also drops low streaks of `irf` in the outer nuclear layer: Henle's fibres can be that dark.

    Args:
        classes: the label of each class, by name.
        lateral_mm: the width of a pixel.
        min_size: the pixels of the smallest part that stays in a B-scan.

    Example:
        >>> tidy = TidyLesions(classes={"ped": 1, "drusen": 2}, lateral_mm=0.1, min_size=2)
        >>> tidy(torch.tensor([1, 0, 1, 1, 0, 2, 2, 1, 2]).view(1, -1, 1)).flatten().tolist()
        [0, 0, 2, 2, 0, 1, 1, 1, 1]
    """

    def __init__(
        self, *, classes: Mapping[str, int], lateral_mm: float = MODEL_SPACING_MM[0], min_size: int = 10
    ) -> None:
        self.groups = [labels for names in SIZED if (labels := [classes[name] for name in names if name in classes])]
        self.lateral_mm, self.min_size = lateral_mm, whole("min_size", min_size, 0)
        self.irf = classes.get("irf")

    def __call__(self, data: NdarrayOrTensor, layers: NdarrayOrTensor | None = None) -> torch.Tensor:
        given = as_batch(data)
        batch = given.to("cpu", copy=True)
        layered = as_batch(layers).cpu()[:, 0] if layers is not None and self.irf else None
        for index, bscan in enumerate(batch[:, 0]):
            left, right = first_and_last(bscan.amax(1) > 0, -1)
            top, bottom = first_and_last(bscan.amax(0) > 0, -1)
            if right < 0:
                continue
            box = slice(left, right + 1), slice(top, bottom + 1)
            if layered is not None:
                self._drop_streaks(bscan[box].numpy(), layered[index][box].numpy())
            for labels in self.groups:
                self._tidy(bscan[box], labels)
        return as_sample(batch.to(given.device), data)

    def _drop_streaks(self, labels: np.ndarray, layers: np.ndarray) -> None:
        fluid = labels == self.irf
        if not fluid.any():
            return
        parts = ndimage.label(fluid, np.ones((3, 3)))[0]
        for number, box in enumerate(ndimage.find_objects(parts), 1):
            part = parts[box] == number
            if part.sum(1).max() < STREAK_ROWS and (layers[box][part] == ONL).mean() > 0.5:
                labels[box][part] = 0

    def _tidy(self, bscan: torch.Tensor, labels: list[int]) -> None:
        found = (bscan == labels[0]) | (bscan == labels[-1])
        if not found.any():
            return
        kept = remove_small_components(found, self.min_size)
        wide = run_lengths(kept.any(1)) * self.lateral_mm >= PED_WIDTH_MM
        named = torch.where(wide, labels[0], labels[-1]).to(bscan.dtype)[:, None]
        torch.where(found, named * kept, bscan, out=bscan)


class TidyLesionsd(MapTransform):
    """Dictionary form of `TidyLesions`. It takes the layers if the item has them."""

    def __init__(
        self,
        keys: KeysCollection,
        *,
        classes: Mapping[str, int],
        lateral_mm: float = MODEL_SPACING_MM[0],
        min_size: int = 10,
        layers_key: str = "layers",
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.tidy, self.layers_key = TidyLesions(classes=classes, lateral_mm=lateral_mm, min_size=min_size), layers_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.tidy(data[key], data.get(self.layers_key)) for key in self.key_iterator(data)}}
