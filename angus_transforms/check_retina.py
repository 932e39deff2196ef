"""Refusing what is no retinal OCT, where "no fluid" would be a false answer."""

from itertools import islice

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from angus_transforms._bscans import as_batch, spread
from angus_transforms._dictionary import EachKey
from angus_transforms.likeness import doubt
from angus_transforms.quality import signal_quality
from angus_transforms.upright import UPSIDE_DOWN_BELOW, uprightness

JUDGED_BSCANS = 9
# Crops and thumbnails show too little of a retina's traits to be held to all of them.
SMALL_SIDE, MAX_DOUBT_WHEN_SMALL = 160, 3
# One large lesion can fill a 3 mm scan, and the retina fills a picture that was cropped to its rows.
NARROW_SIDE, SHALLOW_SIDE, CROPPED_ASPECT, MAX_DOUBT_WHEN_FILLED = 320, 400, 1.4, 2
BLANK_QUALITY = 0.15
SWAPPED = "its axes seem swapped; expected (lateral, axial, B-scan), with the layers running from left to right"


class NotARetinaError(ValueError):
    """The pixels do not show a retina in the expected orientation."""


class CheckRetina(Transform):
    """Pass a scan from `RescaleBScans` on unchanged, or raise `NotARetinaError` with the cause.

    Blank scans, photographs, swapped axes and upside-down scans are refused. Up to nine B-scans are judged, and a third
    of them must show one bright, layered band across a dark picture, so blinks and large lesions do no harm.

    Example:
        >>> CheckRetina()(torch.zeros(1, 512, 496))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        angus_transforms.check_retina.NotARetinaError: The scan is blank...
    """

    def __call__(self, data: NdarrayOrTensor) -> NdarrayOrTensor:
        batch = as_batch(data)
        check_shape(batch)
        bscans = spread(batch, JUDGED_BSCANS).float().mean(1)
        limit = _max_doubt(*batch.shape[2:])
        if _a_third_are_upright_retinas(bscans, limit):
            return data
        bscans = bscans.cpu()
        as_given = _doubt(bscans)
        if as_given < limit:
            raise NotARetinaError(
                "The scan seems upside down: the vitreous must be at the top, at axial index 0. "
                "Was it flipped on export, or by a transform such as Orientation?"
            )
        if _doubt(bscans.mT) < as_given / 5:
            raise NotARetinaError(f"The scan shows no retina as it stands: {SWAPPED}.")
        if signal_quality(bscans[:, None]).median() < BLANK_QUALITY:
            raise NotARetinaError("The scan is blank: it holds one value, or noise alone.")
        raise NotARetinaError(
            "The picture is not a retinal OCT B-scan: no layered band crosses it. "
            "Is it a photograph, a fundus image or a screenshot?"
        )


def check_shape(batch: torch.Tensor) -> None:
    count, _, lateral, axial = batch.shape
    # No device takes hundreds of B-scans that are each far smaller than their number.
    if count >= 200 and count > 2 * min(lateral, axial):
        raise NotARetinaError(f"The scan has {count} B-scans of {lateral} x {axial} pixels, so {SWAPPED}.")
    if min(lateral, axial) < 8:
        raise NotARetinaError(f"B-scans of {lateral} x {axial} pixels are too small to show a retina.")


def _a_third_are_upright_retinas(bscans: torch.Tensor, limit: float) -> bool:
    """Judges no more B-scans than it must."""
    retinas = (bscan for bscan in map(torch.Tensor.cpu, bscans) if doubt(bscan) < limit)
    passed = (bscan for bscan in retinas if uprightness(bscan) >= UPSIDE_DOWN_BELOW)
    return next(islice(passed, (len(bscans) - 1) // 3, None), None) is not None


def _max_doubt(lateral: int, axial: int) -> float:
    if min(lateral, axial) < SMALL_SIDE:
        return MAX_DOUBT_WHEN_SMALL
    filled = lateral < min(NARROW_SIDE, axial) or axial < min(SHALLOW_SIDE, lateral / CROPPED_ASPECT)
    return MAX_DOUBT_WHEN_FILLED if filled else 1


def _doubt(bscans: torch.Tensor) -> float:
    return sorted(map(doubt, bscans))[(len(bscans) - 1) // 3]


class CheckRetinad(EachKey):
    """Dictionary form of `CheckRetina`."""

    def __init__(self, keys: KeysCollection, *, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, CheckRetina(), allow_missing_keys)
