"""B-scans to the pixel size that a network was trained at."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import InvertibleTransform, MapTransform
from monai.utils import TraceKeys, ensure_tuple_rep

from angus_transforms._arguments import positive_pair
from angus_transforms._bscans import as_batch, as_sample
from angus_transforms.resize import Size, checked_mode, resize_bscans

MODEL_SPACING_MM = (0.0117, 0.0039)
PLAUSIBLE_SPACING_MM = ((0.001, 0.1), (0.0005, 0.05))
TOLERANCE = 0.08


class ResampleBScans(InvertibleTransform):
    """Resample each B-scan to a lateral and axial spacing: `new size = round(size * own spacing / spacing)`.

    An axis within 8% of the target is left alone. The affine follows, and the B-scan axis is never touched. Where the
    affine holds no spacing that an OCT could have, the size is estimated from the usual fields of view: more than 800
    columns become 768, more than 600 rows 512, and a thumbnail with both sides under 400 becomes 512 x 496.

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

    def __call__(self, data: NdarrayOrTensor) -> torch.Tensor:
        batch = as_batch(data)
        affine = data.affine if isinstance(data, MetaTensor) else torch.eye(4, dtype=torch.float64)
        old = (batch.shape[-2], batch.shape[-1])
        new = self._size(old, affine[:-1, :2].norm(dim=0).tolist())
        result = as_sample(resize_bscans(batch, new, self.mode), data)
        record = {"mode": self.mode, "affine": affine, "new_size": new}
        return self.push_transform(result, affine=_new_to_old_index(old, new), orig_size=old, extra_info=record)

    def inverse(self, data: MetaTensor) -> MetaTensor:
        record = self.get_most_recent_transform(data)
        result = restore_grid(data, record, record[TraceKeys.EXTRA_INFO]["mode"])
        self.pop_transform(result)
        return result

    def _size(self, size: Size, spacing: list[float]) -> Size:
        new = list(_estimated_size(size))
        for axis, (finest, coarsest) in enumerate(PLAUSIBLE_SPACING_MM):
            if finest <= spacing[axis] <= coarsest:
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


def _estimated_size(size: Size) -> Size:
    columns, rows = size
    if max(size) < 400:
        return 512, 496
    return 768 if columns > 800 else columns, 512 if rows > 600 else rows


def _new_to_old_index(old: Size, new: Size) -> torch.Tensor:
    step = torch.tensor(old, dtype=torch.float64) / torch.tensor(new)
    matrix = torch.eye(3, dtype=torch.float64)
    matrix[:2, :2], matrix[:2, 2] = step.diag(), (step - 1) / 2
    return matrix


class ResampleBScansd(MapTransform, InvertibleTransform):
    """Dictionary form of `ResampleBScans`. `mode` is one for all keys, or one for each."""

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
        return {**data, **{key: self.resamplers[key](data[key]) for key in self.key_iterator(data)}}

    def inverse(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.resamplers[key].inverse(data[key]) for key in self.key_iterator(data)}}
