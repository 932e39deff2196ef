"""The training augmentation, for one sample in a `Compose`."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import InvertibleTransform, MapTransform, Randomizable
from monai.utils import TraceKeys

from angus_transforms._bscans import as_batch, as_sample
from angus_transforms._warp import sampling_grid, warp_images, warp_labels
from angus_transforms.augment_batch import RandOCTAugmentBatch


class RandOCTAugment(Randomizable, InvertibleTransform):
    """`RandOCTAugmentBatch`, with the same arguments, for one sample. The B-scans of a volume share one draw.

    The affine follows the warp, and `inverse` warps back; changes of intensity stay.

    Example:
        >>> augment = RandOCTAugment(flip=1, rotation=0, translation=0, scale=0)
        >>> augment(torch.tensor([[[1], [2], [3]]]), is_label=True).tolist()
        [[[3], [2], [1]]]
    """

    def __init__(self, **settings: Any) -> None:
        self.augment = RandOCTAugmentBatch(**settings)
        self.R = self.augment.R

    def set_random_state(self, seed: int | None = None, state: np.random.RandomState | None = None) -> Self:
        self.R = self.augment.set_random_state(seed, state).R
        return self

    def randomize(self, data: NdarrayOrTensor) -> None:
        self.matrix = self.augment.draw_matrices(1, as_batch(data).shape[-2:])[0]

    def __call__(self, data: NdarrayOrTensor, *, is_label: bool = False, randomize: bool = True) -> torch.Tensor:
        if randomize:
            self.randomize(data)
        batch = _warp(as_batch(data), self.matrix, is_label=is_label)
        if not is_label:
            batch = self.augment.jitter(batch.flatten(0, 1)[None]).reshape(batch.shape)
        matrix = torch.tensor(self.matrix)
        record = {"matrix": matrix, "mode": "nearest" if is_label else "bilinear"}
        return self.push_transform(as_sample(batch, data), affine=matrix, extra_info=record)

    def inverse(self, data: MetaTensor) -> torch.Tensor:
        record = self.get_most_recent_transform(data)[TraceKeys.EXTRA_INFO]
        matrix = torch.as_tensor(record["matrix"]).cpu().inverse()
        result = as_sample(_warp(as_batch(data), matrix.numpy(), is_label=record["mode"] == "nearest"), data)
        self.pop_transform(result)
        with self.trace_transform(False):
            return self.push_transform(result, affine=matrix)


def _warp(batch: torch.Tensor, matrix: np.ndarray, *, is_label: bool) -> torch.Tensor:
    warp = warp_labels if is_label else warp_images
    return warp(batch.flatten(0, 1)[None], sampling_grid(matrix[None], batch)).reshape(batch.shape)


class RandOCTAugmentd(Randomizable, MapTransform, InvertibleTransform):
    """Dictionary form of `RandOCTAugment`. The first key is the image; the others are labels, and are only warped."""

    def __init__(self, keys: KeysCollection, *, allow_missing_keys: bool = False, **settings: Any) -> None:
        MapTransform.__init__(self, keys, allow_missing_keys)
        self.augment = RandOCTAugment(**settings)
        self.R = self.augment.R

    def set_random_state(self, seed: int | None = None, state: np.random.RandomState | None = None) -> Self:
        self.R = self.augment.set_random_state(seed, state).R
        return self

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        shapes = {key: tuple(data[key].shape[1:]) for key in self.key_iterator(data)}
        if len(set(shapes.values())) > 1:
            raise ValueError(f"an image and its labels must have one size, not {shapes}")
        result = dict(data)
        for index, key in enumerate(shapes):
            result[key] = self.augment(data[key], is_label=key != self.keys[0], randomize=index == 0)
        return result

    def inverse(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.augment.inverse(data[key]) for key in self.key_iterator(data)}}
