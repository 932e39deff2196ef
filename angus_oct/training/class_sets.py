"""Labels that say "one of these classes": bit k is set if the pixel may be class k. With no bit, it is not graded."""

import torch
from torch import nn

SMOOTHING_PIXELS = 10.0  # keeps a class that a batch hardly holds from ruling the Dice term


def as_sets(labels: torch.Tensor) -> torch.Tensor:
    """Exact labels as sets of one class."""
    return torch.ones((), dtype=torch.int16, device=labels.device) << labels.short()


def members(sets: torch.Tensor, classes: int) -> torch.Tensor:
    """From (batch, 1, lateral, axial) sets to a 0/1 channel for each class."""
    return (sets >> torch.arange(classes, dtype=sets.dtype, device=sets.device)[:, None, None]) & 1


class ClassSetLoss(nn.Module):
    """Cross-entropy of the probability that a pixel's set holds, plus a Dice term pooled over the batch.

    For exact labels these are the usual two. MONAI's losses take no sets.

    Args:
        dice: the weight of each class's Dice term, background first. A pixel that may be background is neither a hit
            nor a miss for the other classes of its set.
        column_step: only every so-manyth column counts, which saves time where neighbours tell the same.
    """

    def __init__(self, *, dice: list[float] | None = None, column_step: int = 1) -> None:
        super().__init__()
        self.dice, self.column_step = dice, column_step

    def forward(self, logits: torch.Tensor, sets: torch.Tensor) -> torch.Tensor:
        logits, sets = logits[:, :, :: self.column_step], sets[:, :, :: self.column_step]
        allowed, graded = members(sets, logits.shape[1]).float(), (sets != 0).float()
        found = logits.softmax(1)
        right = found * allowed
        held = right.sum(1, keepdim=True)
        loss = -((held + 1e-12).log() * graded).mean()
        if self.dice is None:
            return loss
        sure = graded - allowed[:, :1]
        missed = (1 - held) * sure / allowed.sum(1, keepdim=True).clamp_min(1)
        hits = 2 * _by_class(right * sure) + SMOOTHING_PIXELS
        faults = _by_class((found - right) * graded) + _by_class(allowed * missed)
        return loss + (logits.new_tensor(self.dice) * faults / (hits + faults)).sum()


def _by_class(values: torch.Tensor) -> torch.Tensor:
    return values.sum((0, 2, 3))
