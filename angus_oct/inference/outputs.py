"""Postprocessing of named outputs: apart from each other, from another model, and back to the scan's grid."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch
from monai.data import MetaTensor
from monai.transforms import MapTransform

from angus_oct.inference.model import Model, named_channels
from angus_oct.quantify.frames import bounding_box
from angus_transforms import ResampleBScans, ResampleLike
from angus_transforms._bscans import as_batch, as_sample, blank_bscans


class RestoreOutputsd(MapTransform):
    """`ResampleLiked` for each channel in its own way: "uint8" outputs as labels, the others as scores.

    Args:
        outputs: the channels' names and dtypes, in order.
    """

    def __init__(self, keys: str, *, outputs: Mapping[str, str], like_key: str = "image") -> None:
        super().__init__(keys)
        self.dtypes, self.like_key = list(outputs.values()), like_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.restore(data[key], data[self.like_key]) for key in self.key_iterator(data)}}

    def restore(self, prediction: torch.Tensor, like: Any) -> torch.Tensor:
        # Labels overwrite their channel of the result: joining separate channels would hold the volume twice.
        restored = ResampleLike(mode="bilinear")(prediction, like)
        channels = (tensor.as_subclass(torch.Tensor).split(1) for tensor in (prediction, restored))
        for source, target, dtype in zip(*channels, self.dtypes, strict=True):
            if dtype == "uint8":
                target.copy_(ResampleLike(mode="label")(source.byte(), like).as_subclass(torch.Tensor))
        return restored


class SplitOutputsd(MapTransform):
    """Takes the channels that follow a prediction's `outputs` out of it, for later steps alone.

    Args:
        extras: their names and dtypes, in order. Each gets a key of its own, and stays on the network's grid.
    """

    def __init__(self, *, outputs: Mapping[str, str], extras: Mapping[str, str]) -> None:
        super().__init__("pred")
        self.count, self.extras = len(outputs), extras

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        prediction = data["pred"].as_subclass(torch.Tensor)
        extras: Mapping[Any, Any] = named_channels(prediction[self.count :], self.extras)
        return {**data, **extras, "pred": prediction[: self.count]}


class AddOutputsd(MapTransform):
    """Adds what another model's inferer finds in the preprocessed image, on that grid, under its outputs' names.

    Args:
        spacing: the image's.
    """

    def __init__(self, *, model: Model, spacing: Sequence[float]) -> None:
        super().__init__("image")
        self.model, self.same_grid = model, list(spacing) == list(model.model_spacing)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        image = data["image"]
        if self.same_grid:
            found = self.model.infer(image)
        else:
            image = ResampleBScans(spacing=self.model.model_spacing)(MetaTensor(image.as_tensor(), affine=image.affine))
            found = RestoreOutputsd("pred", outputs=self.model.outputs).restore(self.model.infer(image), image)
        outputs: Mapping[Any, Any] = named_channels(found, self.model.outputs)
        return {**data, **outputs}


class AddRetinad(MapTransform):
    """Adds `retina`, the 0/1 mask of the layers under the key, on the CPU. Rows without any take no memory."""

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        item = dict(data)
        for key in self.key_iterator(data):
            item["retina"] = self.mask(data[key])
        return item

    def mask(self, layers: torch.Tensor) -> torch.Tensor:
        batch = as_batch(layers).cpu()
        masks = blank_bscans(batch.shape, batch.dtype, batch.device)
        for mask, frame in zip(masks[:, 0].mT.numpy(), batch[:, 0].mT.numpy(), strict=True):
            if box := bounding_box(frame):
                mask[box] = frame[box] > 0
        return as_sample(masks, layers)
