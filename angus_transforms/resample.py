"""B-scans to the pixel size that a network was trained at."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, cast

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import InvertibleTransform, MapTransform
from monai.utils import TraceKeys, ensure_tuple_rep

from angus_transforms._arguments import positive_pair
from angus_transforms._bscans import as_batch, as_sample, in_chunks
from angus_transforms.resize import Size, checked_mode, resize_bscans
from angus_transforms.scale import estimated_size

MODEL_SPACING_MM = (0.0117, 0.0039)
PLAUSIBLE_SPACING_MM = ((0.001, 0.1), (0.0005, 0.05))
TOLERANCE = 0.08

Step = Callable[[torch.Tensor], torch.Tensor]


class ResampleBScans(InvertibleTransform):
    """Resample each B-scan to a lateral and axial spacing: `new size = round(size * own spacing / spacing)`.

    An axis within 8% of the target is left alone. The affine follows, and the B-scan axis is never touched. Where the
    affine holds no spacing that an OCT could have, the size is estimated from the retina's thickness and the usual
    fields of view. Labels show no retina: call with their image's `size`, or use `ResampleBScansd`.

    Args:
        spacing: lateral and axial, in mm.
        mode: "bilinear" (antialiased) for images, "nearest" for labels, or "label" to round off enlarged labels.

    Example:
        >>> cirrus = MetaTensor(torch.zeros(1, 512, 1024, 2), affine=torch.tensor([0.0117, 0.00195, 0.047, 1]).diag())
        >>> resample = ResampleBScans()
        >>> tuple(resample(cirrus).shape), tuple(resample.inverse(resample(cirrus)).shape)
        ((1, 512, 512, 2), (1, 512, 1024, 2))
    """

    def __init__(self, *, spacing: Sequence[float] = MODEL_SPACING_MM, mode: str = "bilinear") -> None:
        self.spacing = positive_pair("spacing", spacing)
        self.mode = checked_mode(mode)

    def __call__(self, data: NdarrayOrTensor, size: Size | None = None, *, first: Step | None = None) -> torch.Tensor:
        """`first` is applied to a few B-scans at a time, just before they are resampled."""
        batch, affine = as_batch(data), _affine_of(data)
        old, new = (batch.shape[-2], batch.shape[-1]), size or self.size_for(data)
        resize = partial(resize_bscans, size=new, mode=self.mode)
        result = as_sample(in_chunks(lambda chunk: resize(first(chunk)), batch) if first else resize(batch), data)
        record = {"mode": self.mode, "affine": affine, "new_size": new}
        return self.push_transform(result, affine=_new_to_old_index(old, new), orig_size=old, extra_info=record)

    def inverse(self, data: MetaTensor) -> MetaTensor:
        record = self.get_most_recent_transform(data)
        result = restore_grid(data, record, record[TraceKeys.EXTRA_INFO]["mode"])
        self.pop_transform(result)
        return result

    def size_for(self, data: NdarrayOrTensor) -> Size:
        size, spacing = (data.shape[1], data.shape[2]), _affine_of(data)[:-1, :2].norm(dim=0).tolist()
        known = [finest <= mm <= coarsest for mm, (finest, coarsest) in zip(spacing, PLAUSIBLE_SPACING_MM, strict=True)]
        judged = as_batch(data) if self.mode == "bilinear" and not known[1] else None
        new = list(estimated_size(size, self.spacing[1], judged))
        for axis in range(2):
            if known[axis]:
                zoom = spacing[axis] / self.spacing[axis]
                new[axis] = size[axis] if abs(zoom - 1) <= TOLERANCE else max(1, round(size[axis] * zoom))
        return new[0], new[1]


def restore_grid(data: MetaTensor, record: Mapping[str, Any], mode: str) -> MetaTensor:
    """Undo the resampling that `record`, an entry of `applied_operations`, describes."""
    expected = tuple(int(side) for side in record[TraceKeys.EXTRA_INFO]["new_size"])
    if data.shape[1:3] != expected:
        raise ValueError(f"B-scans of {tuple(data.shape[1:3])} are not on the resampled grid of {expected}")
    lateral, axial = record[TraceKeys.ORIG_SIZE]
    result = cast(MetaTensor, as_sample(resize_bscans(as_batch(data), (int(lateral), int(axial)), mode), data))
    result.affine = record[TraceKeys.EXTRA_INFO]["affine"]
    return result


def _affine_of(data: NdarrayOrTensor) -> torch.Tensor:
    return data.affine if isinstance(data, MetaTensor) else torch.eye(4, dtype=torch.float64)


def _new_to_old_index(old: Size, new: Size) -> torch.Tensor:
    step = torch.tensor(old, dtype=torch.float64) / torch.tensor(new)
    matrix = torch.eye(3, dtype=torch.float64)
    matrix[:2, :2], matrix[:2, 2] = step.diag(), (step - 1) / 2
    return matrix


class ResampleBScansd(MapTransform, InvertibleTransform):
    """Dictionary form of `ResampleBScans`. `mode` is one for all keys, or one for each. The first key sets the size."""

    def __init__(
        self,
        keys: KeysCollection,
        *,
        spacing: Sequence[float] = MODEL_SPACING_MM,
        mode: str | Sequence[str] = "bilinear",
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        modes = zip(self.keys, ensure_tuple_rep(mode, len(self.keys)), strict=True)
        self.resamplers = {key: ResampleBScans(spacing=spacing, mode=mode) for key, mode in modes}

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        resampled, sizes = dict(data), {}
        for key in self.key_iterator(data):
            old = tuple(data[key].shape[1:3])
            if old not in sizes:
                sizes[old] = self.resamplers[key].size_for(data[key])
            resampled[key] = self.resamplers[key](data[key], sizes[old])
        return resampled

    def inverse(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.resamplers[key].inverse(data[key]) for key in self.key_iterator(data)}}
