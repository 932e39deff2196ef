"""Making lesion labels and the retina's layers agree."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.config import NdarrayOrTensor
from monai.transforms import MapTransform, Transform
from scipy import ndimage

from angus_transforms._bscans import as_batch, as_sample

# The first and last layer that each lesion may lie in: the neural retina, above the RPE, or under it.
ZONES = {"irf": (1, 6), "hrf": (1, 8), "srf": (9, 9), "shrm": (9, 9), "ped": (10, 10), "drusen": (10, 10)}
# A lesion must reach these layers to be believed. The surfaces then make way for it; foci are too small to move any.
REACHED = {"irf": (1, 7), "srf": (7, 10), "shrm": (7, 10), "ped": (9, 10), "drusen": (9, 10)}
LEAST_SHARE = 0.2
RPE, RPE_ROWS = 10, 3


class FitLesionsToLayers(Transform):
    """Keep each lesion where its name allows it, in each B-scan on its own. Classes of other names are left alone.

    Nothing of `irf`, `srf`, `ped`, `shrm`, `hrf`, `drusen` or `anomaly` stays outside the retina. A lesion is dropped
    if less than a fifth of it lies near its own layers. For the others the inner surfaces give way, so that IRF ends up
    in layers 1 to 6, foci in 1 to 8, SRF and SHRM in 9, and PED and drusen in 10. SHRM under a PED joins it.

    Args:
        classes: the label of each class, by name.
        layered: whether the second input holds the ten layers. If not, it is a 0/1 mask of the retina.

    Example:
        >>> labels, layers = torch.tensor([[[[1, 0, 0, 1, 1, 0, 0, 0, 0]]], [[[0, 1, 6, 6, 7, 9, 10, 10, 0]]]])
        >>> labels, layers = FitLesionsToLayers(classes={"irf": 1})(labels, layers)
        >>> labels.tolist(), layers.tolist()
        ([[[0, 0, 0, 1, 1, 0, 0, 0, 0]]], [[[0, 1, 6, 6, 6, 9, 10, 10, 0]]])
    """

    def __init__(self, *, classes: Mapping[str, int], layered: bool = True) -> None:
        self.known = {name.casefold(): label for name, label in classes.items()}
        self.known = {name: self.known[name] for name in (*ZONES, "anomaly") if name in self.known}
        self.layered = layered

    def __call__(  # type: ignore[override]
        self, data: NdarrayOrTensor, layers: NdarrayOrTensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        given = as_batch(data), as_batch(layers)
        fitted = [batch.to("cpu", copy=True) for batch in given]
        for bscan_labels, bscan_layers in zip(*(batch.numpy()[:, 0] for batch in fitted), strict=True):
            self.fit(bscan_labels, bscan_layers)
        return as_sample(fitted[0].to(given[0].device), data), as_sample(fitted[1].to(given[1].device), layers)

    def fit(self, labels: np.ndarray, layers: np.ndarray) -> None:
        """Change one (lateral, axial) B-scan's labels and layers in place."""
        columns = np.flatnonzero(labels.any(1))
        if not len(columns):
            return
        rows = np.flatnonzero(labels.any(0) | layers.any(0))
        box = np.s_[columns[0] : columns[-1] + 1, rows[0] : rows[-1] + 1]
        labels, layers = labels[box], layers[box]
        outside = (labels != 0) & (layers == 0)
        outside[outside] = np.isin(labels[outside], list(self.known.values()))
        labels[outside] = 0
        if not self.layered:
            return
        masks = {name: mask for name in ZONES if name in self.known and (mask := labels == self.known[name]).any()}
        for name in [name for name in masks if name in REACHED]:
            _make_way(layers, _believed(masks[name], _within(layers, *REACHED[name])), *ZONES[name])
        if "shrm" in masks and "ped" in masks:  # one fibrous mass, of which the segmenter named parts differently
            under = masks["shrm"] & (layers == RPE) & masks["ped"].any(1, keepdims=True)
            labels[under], masks["shrm"] = self.known["ped"], masks["shrm"] & ~under
        for name, mask in masks.items():
            labels[mask & ~_within(layers, *ZONES[name])] = 0


def _within(layers: np.ndarray, first: int, last: int) -> np.ndarray:
    return (layers >= first) & (layers <= last)


def _believed(mask: np.ndarray, zone: np.ndarray) -> np.ndarray:
    if zone[mask].all():
        return mask
    parts = ndimage.label(mask, structure=np.ones((3, 3)))[0][mask]
    believed = mask.copy()
    believed[mask] = (np.bincount(parts, zone[mask]) >= LEAST_SHARE * np.bincount(parts))[parts]
    return believed


def _make_way(layers: np.ndarray, lesion: np.ndarray, first: int, last: int) -> None:
    """Nothing down to the lesion's bottom stays deeper than `last`, and nothing from its top on higher than `first`."""
    columns = (lesion & ~_within(layers, first, last)).any(1)
    lesion, moved = lesion[columns], layers[columns]
    if first == RPE:  # the epithelium itself lies on the lesion
        lesion[:, :-RPE_ROWS] |= lesion[:, RPE_ROWS:]
    from_top, to_bottom = np.logical_or.accumulate(lesion, 1), np.logical_or.accumulate(lesion[:, ::-1], 1)[:, ::-1]
    moved[to_bottom & (moved > last)] = last
    moved[from_top & (moved > 0) & (moved < first)] = first
    layers[columns] = moved


class FitLesionsToLayersd(MapTransform):
    """Dictionary form of `FitLesionsToLayers`. It takes the layers if the item has them, and else the retina's mask.

    Args:
        unfitted_key: where to leave the labels as they were.
    """

    def __init__(
        self,
        keys: str = "pred",
        *,
        classes: Mapping[str, int],
        layers_key: str = "layers",
        retina_key: str = "retina",
        unfitted_key: str | None = None,
    ) -> None:
        super().__init__(keys)
        self.classes, self.layers_key, self.retina_key = classes, layers_key, retina_key
        self.unfitted_key = unfitted_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        item, layered = dict(data), self.layers_key in data
        fit = FitLesionsToLayers(classes=self.classes, layered=layered)
        anatomy = self.layers_key if layered else self.retina_key
        for key in self.key_iterator(item):
            if self.unfitted_key:
                item[self.unfitted_key] = item[key]
            item[key], item[anatomy] = fit(item[key], item[anatomy])
        return item
