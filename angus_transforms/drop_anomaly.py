"""From M + 1 classes back to the lesions alone."""

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from angus_transforms._arguments import whole
from angus_transforms._bscans import plain, with_meta
from angus_transforms._dictionary import EachKey


class DropAnomaly(Transform):
    """The reverse of `MergeAnomaly`: `y' = 0` where `y = M + 1`, and `y' = y` elsewhere.

    Args:
        num_classes: M, the number of lesion classes, without the background.

    Example:
        >>> DropAnomaly(num_classes=2)(torch.tensor([[0, 3, 1, 2]])).tolist()
        [[0, 0, 1, 2]]
    """

    def __init__(self, *, num_classes: int) -> None:
        self.num_classes = whole("num_classes", num_classes, 1)

    def __call__(self, data: NdarrayOrTensor) -> torch.Tensor:
        labels = plain(data)
        return with_meta(labels * (labels != self.num_classes + 1), data)


class DropAnomalyd(EachKey):
    """Dictionary form of `DropAnomaly`."""

    def __init__(self, keys: KeysCollection, *, num_classes: int, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, DropAnomaly(num_classes=num_classes), allow_missing_keys)
