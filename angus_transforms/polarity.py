"""Telling black-on-white exports from plain ones."""

import torch
import torch.nn.functional as F

from angus_transforms._hits import first_and_last
from angus_transforms.padding import padding_mask

EXTREME = 1 / 32
# Noise and featureless images score about zero, and are left as they are.
INVERTED_BELOW = -0.1


def polarity(batch: torch.Tensor) -> torch.Tensor:
    """A score for each B-scan of (..., lateral, axial): positive for bright tissue, negative for dark tissue.

    Most of an A-scan is background, and so are its ends. The score says whether these lie nearer to the A-scan's
    darkest or its brightest value. Padding of either colour is left out, so inverting the image negates the score.
    """
    lateral, axial = batch.shape[-2:]
    sample = batch[..., :: max(1, lateral // 128), :: max(1, axial // 256)].float().nan_to_num(0, 0, 0)
    sample = sample.reshape(-1, 1, *sample.shape[-2:])
    darkest, brightest = sample.amin((-2, -1), keepdim=True), sample.amax((-2, -1), keepdim=True)
    tolerance = EXTREME * (brightest - darkest)
    padding = padding_mask(sample <= darkest + tolerance) | padding_mask(sample >= brightest - tolerance)

    block = [max(1, min(4, side // 16)) for side in sample.shape[-2:]]
    columns = F.avg_pool2d(sample, block)
    padded = F.avg_pool2d(padding.float(), block) > 0.5
    padded = F.max_pool2d(padded.float(), (1, 3), stride=1, padding=(0, 1)) > 0
    ends = torch.cat(first_and_last(~padded, -1), -1).long().clamp(0, columns.shape[-1] - 1)
    background = columns.gather(-1, ends).mean(-1) + columns.masked_fill(padded, torch.nan).nanmean(-1)
    high, low = columns.masked_fill(padded, -torch.inf).amax(-1), columns.masked_fill(padded, torch.inf).amin(-1)
    score = (high + low - background).nansum(-1) / (high - low).clamp_min(0).sum(-1)
    return score.nan_to_num(0).view(batch.shape[:-2])
