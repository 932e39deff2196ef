"""The segmentation loss and its class weights."""

from collections.abc import Mapping, Sequence

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.errors import InputError

SMOOTHING_PIXELS = 10.0  # keeps a class that a batch hardly holds from ruling the Dice term


class SegmentationLoss(nn.Module):
    """The paper's weighted cross-entropy (equation 3), plus a Dice term pooled over the batch.

    MONAI's `DiceCELoss` waits for the GPU in every step when it has weights, and computes both terms even when one
    counts for nothing.

    Args:
        weights: one for each class, background first. They weigh both terms.
        dice: the factor of the Dice term, which leaves out the background.
    """

    def __init__(self, *, weights: torch.Tensor | None = None, dice: float = 0.0) -> None:
        super().__init__()
        self.weights, self.dice = weights, dice

    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        log_probabilities = logits.log_softmax(1)
        loss = F.nll_loss(log_probabilities, labels[:, 0].long(), self.weights)
        if not self.dice:
            return loss
        found = log_probabilities[:, 1:].exp()
        true = labels == torch.arange(1, logits.shape[1], device=labels.device)[:, None, None]
        overlap, total = (found * true).sum((0, 2, 3)), found.sum((0, 2, 3)) + true.sum((0, 2, 3))
        misses = 1 - (2 * overlap + SMOOTHING_PIXELS) / (total + SMOOTHING_PIXELS)
        weights = torch.ones_like(misses) if self.weights is None else self.weights[1:]
        return loss + self.dice * (misses * weights).sum() / weights.sum()


def class_weights(
    labels: Mapping[str, int], *, background: float, lesion: float | Sequence[float], anomaly: float
) -> torch.Tensor:
    """The weights w_0 to w_{M+1}. `lesion` is one weight for all M classes, or one for each."""
    lesions = [name for name in labels if name != "anomaly"]
    weights = list(lesion) if isinstance(lesion, Sequence) else [lesion] * len(lesions)
    if len(weights) != len(lesions):
        raise InputError(f"lesion_weight has {len(weights)} values for the classes {', '.join(lesions)}")
    return torch.tensor([background, *weights, *([anomaly] if "anomaly" in labels else [])], dtype=torch.float32)
