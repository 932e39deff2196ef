"""The segmentation loss and its class weights."""

from collections.abc import Mapping, Sequence

import torch
from monai.losses import DiceLoss
from torch import nn
from torch.nn import functional as F

from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.errors import InputError

SMOOTHING_PIXELS = 10.0  # keeps a class that a batch hardly holds from ruling the Dice term


class SegmentationLoss(nn.Module):
    """The paper's weighted cross-entropy (equation 3), plus a Dice term pooled over the batch.

    Pixels that are `NOT_GRADED` count in neither. MONAI's `DiceCELoss` cannot leave them out in every version.

    Args:
        weights: one for each class, background first. They weigh both terms.
        dice: the factor of the Dice term, which leaves out the background.
    """

    def __init__(self, *, weights: torch.Tensor | None = None, dice: float = 0.0) -> None:
        super().__init__()
        self.weights, self.dice = weights, dice
        self.dice_loss = DiceLoss(batch=True, reduction="none", smooth_nr=SMOOTHING_PIXELS, smooth_dr=SMOOTHING_PIXELS)

    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        log_found, graded = logits.log_softmax(1), labels != NOT_GRADED
        entropy = F.nll_loss(log_found, labels[:, 0].long(), self.weights, ignore_index=NOT_GRADED)
        entropy = torch.where(graded.any(), entropy, 0)
        if not self.dice:
            return entropy
        classes = torch.arange(logits.shape[1], dtype=labels.dtype, device=labels.device)
        missed = self.dice_loss(log_found.exp() * graded, (labels == classes[:, None, None]).to(logits.dtype)).flatten()
        weights = torch.ones_like(missed) if self.weights is None else self.weights
        return entropy + self.dice * (missed[1:] * F.normalize(weights[1:], p=1, dim=0)).sum()


class JointLoss(nn.Module):
    """For a network with several outputs: the sum of one loss for each channel of the labels.

    Args:
        channels: how many of the network's channels each output has, in order.
    """

    def __init__(self, *, losses: Sequence[nn.Module], channels: Sequence[int]) -> None:
        super().__init__()
        self.losses, self.channels = nn.ModuleList(losses), list(channels)

    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        outputs = zip(self.losses, logits.split(self.channels, 1), labels.split(1, 1), strict=True)
        return torch.stack([loss(found, true) for loss, found, true in outputs]).sum()


def class_weights(
    labels: Mapping[str, int], *, background: float, lesion: float | Sequence[float], anomaly: float
) -> torch.Tensor:
    """The weights w_0 to w_{M+1}. `lesion` is one weight for all M classes, or one for each."""
    lesions = [name for name in labels if name != "anomaly"]
    weights = list(lesion) if isinstance(lesion, Sequence) else [lesion] * len(lesions)
    if len(weights) != len(lesions):
        raise InputError(f"lesion_weight has {len(weights)} values for the classes {', '.join(lesions)}")
    return torch.tensor([background, *weights, *([anomaly] if "anomaly" in labels else [])], dtype=torch.float32)
