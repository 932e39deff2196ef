"""A scan as it was read, to what a network takes."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from monai.config import KeysCollection
from monai.utils import ensure_tuple

from angus_transforms._bscans import as_batch, as_sample, spread
from angus_transforms.check_retina import JUDGED_BSCANS, CheckRetina, check_shape
from angus_transforms.resample import MODEL_SPACING_MM, ResampleBScansd
from angus_transforms.rescale import is_inverted, rescale_bscans


class PrepareBScansd(ResampleBScansd):
    """`RescaleBScans`, `CheckRetina` and `ResampleBScans` in one, which never holds the whole scan as floats.

    Args:
        keys: the scan, and then any labels, which are only resampled.
        spacing: lateral and axial, in mm.
        check: whether to refuse what is no upright retina.
    """

    def __init__(
        self,
        keys: KeysCollection,
        *,
        spacing: Sequence[float] = MODEL_SPACING_MM,
        check: bool = True,
        allow_missing_keys: bool = False,
    ) -> None:
        modes = ["bilinear", *["nearest"] * (len(ensure_tuple(keys)) - 1)]
        super().__init__(keys, spacing=spacing, mode=modes, allow_missing_keys=allow_missing_keys)
        self.check = check

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        scan, resample = data[self.keys[0]], self.resamplers[self.keys[0]]
        batch = as_batch(scan)
        rescale = partial(rescale_bscans, inverted=is_inverted(batch))
        judged = as_sample(rescale(spread(batch, JUDGED_BSCANS)), scan)
        if self.check:
            check_shape(batch)
            CheckRetina()(judged)
        size = resample.size_for(judged)
        prepared = resample(judged, size) if len(batch) <= JUDGED_BSCANS else resample(scan, size, first=rescale)
        labels = {key: self.resamplers[key](data[key], size) for key in self.key_iterator(data) if key != self.keys[0]}
        return {**data, **labels, self.keys[0]: prepared}
