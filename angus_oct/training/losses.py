"""The segmentation loss and its class weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.autograd.function import once_differentiable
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
        if not self.dice:
            return F.cross_entropy(logits, labels[:, 0].long(), self.weights)
        weights = logits.new_ones(logits.shape[1]) if self.weights is None else self.weights
        return _CrossEntropyAndDice.apply(logits, labels, weights.view(1, -1, 1, 1), self.dice)


class _CrossEntropyAndDice(torch.autograd.Function):
    """The gradient is written out, because autograd's takes more passes over the pixels, and more kernels."""

    @staticmethod
    def forward(
        context: Any, logits: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor, dice: float
    ) -> torch.Tensor:
        classes = torch.arange(logits.shape[1], dtype=logits.dtype, device=logits.device).view_as(weights)
        true = torch.eq(labels.to(logits.dtype), classes, out=torch.empty_like(logits))
        true_sum, log_found = _by_class(true), logits.log_softmax(1)
        entropy_weights = weights / (weights * true_sum).sum()
        hits = log_found * true
        cross_entropy = -(entropy_weights * _by_class(hits)).sum()

        found = log_found.exp_()
        total = _by_class(found) + true_sum + SMOOTHING_PIXELS
        overlap = (2 * _by_class(torch.mul(found, true, out=hits)) + SMOOTHING_PIXELS) / total
        dice_weights = dice * F.normalize(weights * (classes > 0), p=1)
        context.save_for_backward(found, true, hits, entropy_weights, dice_weights / total, overlap)
        return cross_entropy + (dice_weights * (1 - overlap)).sum()

    @staticmethod
    @once_differentiable
    def backward(context: Any, factor: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        found, true, hits, entropy_weights, slope, overlap = context.saved_tensors
        # First by the log-probabilities, then through the softmax.
        gradient = found * (factor * slope * overlap)
        gradient.addcmul_(hits, -2 * factor * slope).addcmul_(true, -factor * entropy_weights)
        return gradient.addcmul_(found, gradient.sum(1, keepdim=True), value=-1), None, None, None


def _by_class(values: torch.Tensor) -> torch.Tensor:
    return values.sum((0, 2, 3), keepdim=True)


def class_weights(
    labels: Mapping[str, int], *, background: float, lesion: float | Sequence[float], anomaly: float
) -> torch.Tensor:
    """The weights w_0 to w_{M+1}. `lesion` is one weight for all M classes, or one for each."""
    lesions = [name for name in labels if name != "anomaly"]
    weights = list(lesion) if isinstance(lesion, Sequence) else [lesion] * len(lesions)
    if len(weights) != len(lesions):
        raise InputError(f"lesion_weight has {len(weights)} values for the classes {', '.join(lesions)}")
    return torch.tensor([background, *weights, *([anomaly] if "anomaly" in labels else [])], dtype=torch.float32)
