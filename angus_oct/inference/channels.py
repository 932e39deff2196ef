"""Brings a prediction of several channels, some of them labels, back to the scan's grid."""

from collections.abc import Hashable, Mapping
from typing import Any

import torch
from monai.transforms import MapTransform

from angus_transforms import ResampleLike


class RestoreOutputsd(MapTransform):
    """`ResampleLiked` for each channel in its own way: "uint8" outputs as labels, the others as scores.

    Args:
        outputs: the channels' names and dtypes, in order.
    """

    def __init__(self, keys: str, *, outputs: Mapping[str, str], like_key: str = "image") -> None:
        super().__init__(keys)
        self.dtypes, self.like_key = list(outputs.values()), like_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self._restore(data[key], data[self.like_key]) for key in self.key_iterator(data)}}

    def _restore(self, prediction: torch.Tensor, like: Any) -> torch.Tensor:
        # Labels overwrite their channel of the result: joining separate channels would hold the volume twice.
        restored = ResampleLike(mode="bilinear")(prediction, like)
        channels = (tensor.as_subclass(torch.Tensor).split(1) for tensor in (prediction, restored))
        for source, target, dtype in zip(*channels, self.dtypes, strict=True):
            if dtype == "uint8":
                target.copy_(ResampleLike(mode="label")(source.byte(), like).as_subclass(torch.Tensor))
        return restored
