"""Warnings about scans whose figures deserve less trust."""

import numpy as np

from angus_oct.quantify.field import Field
from angus_oct.quantify.retina import Retina

MIN_CONTRAST_TO_NOISE = 2.5
MAX_CROPPED_SHARE = 0.01
MAX_MISSING_SHARE = 0.1
GAP_IN_STEPS = 1.5

_STRIPS = 8
_BLOCK = 8
_LISTED = 8


def contrast_to_noise(image: np.ndarray) -> np.ndarray:
    """For each B-scan, how far its layers stand out of its speckle. Infinite if it has layers and no speckle.

    The ratio needs no segmentation, which poor signal would spoil, and no gain, offset or polarity changes it.
    """
    bscans, depth, width = image.shape
    if min(depth, width) < _BLOCK:
        return np.full(bscans, np.inf)
    starts = np.linspace(0, width - _BLOCK, _STRIPS + 2)[1:-1].astype(int)
    columns = (starts[:, None] + np.arange(_BLOCK)).ravel()
    return np.array([_frame_contrast_to_noise(frame[: depth - depth % _BLOCK, columns]) for frame in image])


def _frame_contrast_to_noise(strips: np.ndarray) -> float:
    blocks = strips.reshape(-1, _BLOCK, _STRIPS, _BLOCK).transpose(2, 0, 1, 3).astype(np.float32, order="C")
    level = blocks.mean(axis=(2, 3))
    noise = np.sqrt(np.square(np.diff(blocks, axis=3)).mean(axis=(2, 3)) / 2)

    # Padding and white wedges are flat, and the blocks next to them hold their sharp edge.
    flat = np.pad(noise == 0, ((0, 0), (1, 1)))
    usable = ~(flat[:, :-2] | flat[:, 1:-1] | flat[:, 2:])
    if not usable.any():
        return np.inf if np.ptp(level) else 0.0
    contrast = level.max(axis=1, where=usable, initial=level.min()) - level.min(
        axis=1, where=usable, initial=level.max()
    )
    return float(np.median(contrast[usable.any(axis=1)]) / np.quantile(noise[usable], 0.9))


def signal_warnings(ratios: np.ndarray) -> list[str]:
    poor = ratios < MIN_CONTRAST_TO_NOISE
    return [f"Poor signal in {_name_bscans(poor)}: lesions may be missed or mistaken."] if poor.any() else []


def retina_warnings(retina: Retina) -> list[str]:
    warnings = []
    if (share := retina.cropped.mean()) > MAX_CROPPED_SHARE:
        warnings.append(
            f"The retina is cropped by the edge of the picture in {share:.0%} of the A-scans, in "
            f"{_name_bscans(retina.cropped.any(axis=1))}. They have no thickness, and lesions there may be cut off."
        )
    if (share := 1 - retina.found.mean()) > MAX_MISSING_SHARE:
        warnings.append(f"No retina was found in {share:.0%} of the A-scans. They have no thickness.")
    return warnings


def gap_warnings(field: Field) -> list[str]:
    steps = np.diff(field.positions_mm)
    return [
        f"There is a gap of {steps[index]:.2f} mm between B-scans {index + 1} and {index + 2}, where "
        f"{field.step_mm:.2f} mm is usual. The two stand for the space between them."
        for index in np.flatnonzero(steps > GAP_IN_STEPS * field.step_mm)
    ]


def _name_bscans(chosen: np.ndarray) -> str:
    numbers = np.flatnonzero(chosen) + 1
    if len(numbers) > _LISTED:
        return f"{len(numbers)} of {len(chosen)} B-scans"
    return f"B-scan{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"
