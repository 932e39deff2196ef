"""Intensities of each B-scan to [0, 1]."""

from functools import partial

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from angus_transforms._bscans import as_batch, as_sample, in_chunks, plain, spread
from angus_transforms._dictionary import EachKey
from angus_transforms.padding import padding_mask
from angus_transforms.polarity import INVERTED_BELOW, polarity

BLACK_SHARE = 0.01
WHITE_SHARE = 0.002
# JPEG and interpolation dim a wedge and smear its edge.
WEDGE_TOLERANCE = 3 / 32
WEDGE_MARGIN = 2


def rescale_bscans(batch: torch.Tensor, *, inverted: bool | None = None) -> torch.Tensor:
    """`RescaleBScans` for (batch, channel, lateral, axial), without waiting for the device.

    Args:
        inverted: whether the B-scans are black on white. By default each is judged on its own.
    """
    return in_chunks(partial(_rescale, inverted=inverted), plain(batch))


def is_inverted(batch: torch.Tensor) -> bool:
    """The vote of one scan's B-scans."""
    votes = polarity(spread(batch, 9))
    return bool((votes * votes.abs()).sum() < INVERTED_BELOW * votes.abs().sum())


def _rescale(batch: torch.Tensor, *, inverted: bool | None) -> torch.Tensor:
    pixels = batch.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    if batch.is_floating_point():
        pixels.nan_to_num_(0, 0, 0)
    if inverted is None:
        pixels *= torch.where(polarity(pixels) < INVERTED_BELOW, -1.0, 1.0)[..., None, None]
    elif inverted:
        pixels.neg_()

    darkest, brightest = pixels.amin((-2, -1), keepdim=True), pixels.amax((-2, -1), keepdim=True)
    bright = brightest - WEDGE_TOLERANCE * (brightest - darkest)
    if not pixels.is_cpu or (pixels[..., [0, -1]] > bright).any():  # a GPU is faster at the work than at the question
        torch.where(padding_mask(pixels > bright, margin=WEDGE_MARGIN), darkest, pixels, out=pixels)
    black, white = _window(pixels, darkest, brightest)
    return pixels.sub_(black).div_(torch.where(white > black, white - black, 1)).clamp_(0, 1)


def _window(pixels: torch.Tensor, darkest: torch.Tensor, brightest: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The intensities that become 0 and 1. Shares count the whole frame, so padding over background moves neither."""
    lateral, axial = pixels.shape[-2:]
    sample = pixels[..., :: max(1, lateral // 128), :: max(1, axial // 160)].contiguous()
    white = _brightest_share(sample, WHITE_SHARE)
    white = torch.where(white > darkest, white, brightest)
    black = -_brightest_share(-torch.where(padding_mask(sample == darkest), white, sample), BLACK_SHARE)
    # In an image without noise the whole background looks like padding, and what remains is tissue.
    return torch.where(black - darkest < white - black, black, darkest), white


def _brightest_share(sample: torch.Tensor, share: float) -> torch.Tensor:
    values = sample.flatten(-2)
    return values.topk(1 + int(share * values.shape[-1]), sorted=False).values.amin(-1)[..., None, None]


class RescaleBScans(Transform):
    """Bring each B-scan to float32 in [0, 1], with bright tissue on a dark background.

    A black-on-white scan is inverted, and white wedges become 0. Then `y = clip((x - black) / (white - black), 0, 1)`,
    where `black` and `white` are the B-scan's percentiles 1 and 99.8; wedges and empty regions count towards neither.
    A linear change of the intensities does not change the result. A constant B-scan becomes 0.

    Args:
        inverted: whether scans are black on white. By default the B-scans of each scan vote on it.

    Example:
        >>> scan = torch.tensor([255, 255, 255, 255, 9, 9, 10, 12, 60, 110, 20, 11, 10, 10, 10, 10]).expand(1, 8, 16)
        >>> (100 * RescaleBScans()(scan)[0, 0]).round().int().tolist()
        [0, 0, 0, 0, 0, 0, 0, 2, 50, 100, 10, 1, 0, 0, 0, 0]
    """

    def __init__(self, *, inverted: bool | None = None) -> None:
        self.inverted = inverted

    def __call__(self, data: NdarrayOrTensor) -> torch.Tensor:
        batch = as_batch(data)
        inverted = is_inverted(batch) if self.inverted is None else self.inverted
        return as_sample(rescale_bscans(batch, inverted=inverted), data)


class RescaleBScansd(EachKey):
    """Dictionary form of `RescaleBScans`."""

    def __init__(self, keys: KeysCollection, *, inverted: bool | None = None, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, RescaleBScans(inverted=inverted), allow_missing_keys)
