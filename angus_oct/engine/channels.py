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
        channels = [
            ResampleLike(mode="label" if dtype == "uint8" else "bilinear")(channel.to(getattr(torch, dtype)), like)
            for channel, dtype in zip(prediction.as_subclass(torch.Tensor).split(1), self.dtypes, strict=True)
        ]
        # Stacked B-scan by B-scan, as readers and writers lay volumes out.
        stacked = torch.cat([channel.as_subclass(torch.Tensor).permute(0, 3, 2, 1) for channel in channels])
        return type(like)(stacked.permute(0, 3, 2, 1)).copy_meta_from(channels[0])
