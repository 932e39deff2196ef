"""How far a B-scan's tissue stands out from its noise."""

import torch
import torch.nn.functional as F

from angus_transforms._bscans import in_chunks, plain


def signal_quality(batch: torch.Tensor) -> torch.Tensor:
    """A number from 0 to 1 for each B-scan of a rescaled (batch, 1, lateral, axial): the share of its variance that
    is anatomy and not noise.

    It is the correlation between pixels three A-scans apart, which share layers but not speckle.
    """
    return in_chunks(_correlation, plain(batch))


def _correlation(batch: torch.Tensor) -> torch.Tensor:
    sample = batch[..., ::3, ::2].float()
    sample = sample - sample.mean(-1, keepdim=True)
    return F.cosine_similarity(sample[..., 1:, :].flatten(1), sample[..., :-1, :].flatten(1)).clamp(0, 1)
