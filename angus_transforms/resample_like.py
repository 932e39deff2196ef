"""Predictions back to the grid that the scan came on."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import MapTransform, Transform
from monai.utils import TraceKeys, ensure_tuple_rep

from angus_transforms._bscans import plain
from angus_transforms.resample import ResampleBScans, restore_grid
from angus_transforms.resize import checked_mode


class ResampleLike(Transform):
    """Bring a prediction to the grid that an image had before `ResampleBScans`, with its affine and metadata.

    Unlike `Invertd` it needs no reference to the preprocessing, and keeps labels in their own dtype throughout.

    Args:
        mode: "label" gives each pixel the label with the greatest bilinear weight, which rounds off staircases.
            "nearest" keeps them; "bilinear" is for scores.

    Example:
        >>> image = ResampleBScans()(torch.zeros(1, 1536, 496))
        >>> prediction = torch.ones(image.shape, dtype=torch.uint8)
        >>> tuple(prediction.shape), tuple(ResampleLike()(prediction, image).shape)
        ((1, 768, 496), (1, 1536, 496))
    """

    def __init__(self, *, mode: str = "label") -> None:
        self.mode = checked_mode(mode)

    def __call__(self, data: NdarrayOrTensor, like: MetaTensor) -> torch.Tensor:  # type: ignore[override]
        history = getattr(like, "applied_operations", [])
        steps = [step for step, record in enumerate(history) if record[TraceKeys.CLASS_NAME] == ResampleBScans.__name__]
        if not steps:
            raise ValueError("the image has no record of ResampleBScans, so its earlier grid is unknown")
        if data.shape[1:] != like.shape[1:]:
            raise ValueError(f"a prediction of {tuple(data.shape)} does not fit the image of {tuple(like.shape)}")
        result = MetaTensor(plain(data)).copy_meta_from(like)
        for step in reversed(steps):
            result = restore_grid(result, history[step], self.mode)
        result.applied_operations = history[: steps[0]]
        return result


class ResampleLiked(MapTransform):
    """Dictionary form of `ResampleLike`. `mode` is one for all keys, or one for each."""

    def __init__(
        self,
        keys: KeysCollection,
        *,
        like_key: str = "image",
        mode: str | Sequence[str] = "label",
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.like_key = like_key
        modes = zip(self.keys, ensure_tuple_rep(mode, len(self.keys)), strict=True)
        self.resamplers = {key: ResampleLike(mode=mode) for key, mode in modes}

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        like = data[self.like_key]
        return {**data, **{key: self.resamplers[key](data[key], like) for key in self.key_iterator(data)}}
