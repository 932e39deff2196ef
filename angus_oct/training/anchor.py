"""Holds a fine-tuning to the starting model wherever that was right, so that only its mistakes are learned away.

This is the focal distillation of Yan et al., Positive-Congruent Training (CVPR 2021), for pixels.
"""

from collections.abc import Callable

import torch
from torch import nn

from angus_oct.inference.folding import folded
from angus_oct.training.start import Start

PIXEL_STEP = 2
FEW_PIXELS = 100.0  # a class that a batch hardly holds counts for less than the others


class Anchor:
    """Stands in for a trainer's inferer and loss. Without a `start` or a `weight`, it only passes them on.

    Args:
        weight: of the mean squared change of the logits, in which a rare class counts as much as the background.
    """

    def __init__(self, *, start: Start | None, weight: float, inferer: Callable, loss: Callable) -> None:
        self.start = folded(start.network) if start and weight else None
        self.weight, self.inferer, self.plain_loss = weight, inferer, loss
        self.before = torch.empty(0)

    def infer(self, images: torch.Tensor, network: nn.Module) -> torch.Tensor:
        if self.start:
            with torch.no_grad():
                self.before = self.inferer(images, self.start)
            for module in network.modules():
                if isinstance(module, nn.BatchNorm2d):  # a few crops' statistics would change every answer
                    module.eval()
        return self.inferer(images, network)

    def loss(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        loss = self.plain_loss(logits, labels)
        if not self.start:
            return loss
        now, before, labels = (pixels[..., ::PIXEL_STEP, ::PIXEL_STEP] for pixels in (logits, self.before, labels))
        classes = torch.arange(before.shape[1], device=before.device)[:, None, None]
        right = (before == before.amax(1, keepdim=True)) & (labels == classes)
        weights = (right / (right.sum((0, 2, 3), keepdim=True) + FEW_PIXELS)).sum(1)
        change = now - before
        drift = (change - change.mean(1, keepdim=True)).square().mean(1)
        return loss + self.weight * (drift * weights).sum() / weights.sum().clamp_min(1)
