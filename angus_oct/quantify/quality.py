"""Warnings about scans whose figures deserve less trust."""

import numpy as np
import torch

from angus_oct.quantify.retina import Retina
from angus_transforms import rescale_bscans, signal_quality
from angus_transforms.rescale import is_inverted

MIN_SIGNAL_QUALITY = 0.35
MAX_CROPPED_SHARE = 0.001  # the tip of a dome is small, and is what matters most
MAX_MISSING_SHARE = 0.1

_JUDGED_COLUMNS = 128
_LISTED = 8


def signal_warnings(image: np.ndarray) -> list[str]:
    """Judge the middle of each (axial, lateral) B-scan. This needs no segmentation, which poor signal would spoil."""
    start = max((image.shape[2] - _JUDGED_COLUMNS) // 2, 0)
    middles = torch.from_numpy(image[:, None, ::2, start : start + _JUDGED_COLUMNS].copy()).mT
    poor = signal_quality(rescale_bscans(middles, inverted=is_inverted(middles))).numpy() < MIN_SIGNAL_QUALITY
    return [f"Poor signal in {_name_bscans(poor)}: lesions may be missed or mistaken."] if poor.any() else []


def retina_warnings(retina: Retina) -> list[str]:
    warnings = []
    if retina.cropped.mean() > MAX_CROPPED_SHARE:
        warnings.append(
            f"The retina is cropped by the edge of the picture in {_name_bscans(retina.cropped.max(axis=1))}. "
            "Thickness leaves those places out, and lesions there may be cut off."
        )
    if (share := 1 - retina.found.mean()) > MAX_MISSING_SHARE:
        warnings.append(f"No retina was found in {share:.0%} of the A-scans. They have no thickness.")
    return warnings


def _name_bscans(chosen: np.ndarray) -> str:
    numbers = np.flatnonzero(chosen) + 1
    if len(numbers) > _LISTED:
        return f"{len(numbers)} of {len(chosen)} B-scans"
    return f"B-scan{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"
