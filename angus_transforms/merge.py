"""Lesion labels and an anomaly map as one target of M + 1 classes."""

from collections.abc import Hashable, Mapping
from typing import Any

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import MapTransform, Transform

from angus_transforms._arguments import whole
from angus_transforms._bscans import plain, with_meta

NOT_GRADED = 255


def merge_anomaly(labels: torch.Tensor, anomaly: torch.Tensor, num_classes: int) -> torch.Tensor:
    """`MergeAnomaly` for tensors of any one shape. It does not check their values, which would wait for the device."""
    if labels.shape != anomaly.shape:
        raise ValueError(f"an anomaly map of {tuple(anomaly.shape)} does not fit labels of {tuple(labels.shape)}")
    labels = labels.to(torch.promote_types(labels.dtype, torch.uint8 if num_classes < 255 else torch.int32))
    return torch.where((labels == 0) & (anomaly != 0), num_classes + 1, labels)


class MergeAnomaly(Transform):
    """Add the anomaly class to lesion labels (Seeböck et al. 2024, equations 1 and 2).

    `y' = M + 1` where `y = 0` and the anomaly map is not 0, and `y' = y` elsewhere: no lesion pixel changes.
    Nor does one with 255, which marks what was not graded.

    Args:
        num_classes: M, the number of lesion classes, without the background.

    Example:
        >>> MergeAnomaly(num_classes=2)(torch.tensor([[0, 0, 1, 2]]), torch.tensor([[0, 1, 1, 0]])).tolist()
        [[0, 3, 1, 2]]
    """

    def __init__(self, *, num_classes: int) -> None:
        self.num_classes = whole("num_classes", num_classes, 1)

    def __call__(self, data: NdarrayOrTensor, anomaly: NdarrayOrTensor) -> torch.Tensor:  # type: ignore[override]
        labels = plain(data)
        if (highest := labels.masked_fill(labels == NOT_GRADED, 0).amax().item()) > self.num_classes:
            raise ValueError(f"the labels hold the value {highest}, but num_classes is {self.num_classes}")
        return with_meta(merge_anomaly(labels, plain(anomaly).to(labels.device), self.num_classes), data)


class MergeAnomalyd(MapTransform):
    """Dictionary form of `MergeAnomaly`."""

    def __init__(
        self,
        keys: KeysCollection = "label",
        *,
        anomaly_key: str = "anomaly",
        num_classes: int,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.anomaly_key = anomaly_key
        self.merge = MergeAnomaly(num_classes=num_classes)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.merge(data[key], data[self.anomaly_key]) for key in self.key_iterator(data)}}
