"""WeakAnD's layer network and its Monte Carlo dropout uncertainty."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.networks.unet import ResidualUNet

WINDOW_STEP, WINDOW_RANGE = 40_009, 262_139  # primes, so that no two draws line up


class MonteCarloDropout(nn.Module):
    """Dropout that stays on in eval mode, where its mask depends on `draw` alone.

    Every B-scan meets the same masks, on any device, so batch size, order and sharding cannot change a result. Random
    numbers cost a CPU more than the convolutions do, so they are drawn once, and each mask is another window on them.
    """

    def __init__(self, rate: float, *, seed: int) -> None:
        super().__init__()
        self.rate, self.seed, self.draw = rate, seed, 0
        self.noise = torch.empty(0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return F.dropout(x, self.rate) if self.training else x * self._mask(x)

    @torch.jit.unused
    def _mask(self, x: torch.Tensor) -> torch.Tensor:
        _, channels, lateral, axial = x.shape
        size = channels * lateral * axial
        if len(self.noise) < size + WINDOW_RANGE or (self.noise.device, self.noise.dtype) != (x.device, x.dtype):
            numbers = np.random.default_rng(self.seed).random(size + WINDOW_RANGE, np.float32)
            self.noise = torch.from_numpy(numbers >= self.rate).to(x) / (1 - self.rate)
        start = self.draw * WINDOW_STEP % WINDOW_RANGE
        return self.noise[start : start + size].view(lateral, axial, channels).permute(2, 0, 1)


class DecoderWithDropout(nn.Sequential):
    """A decoder block, which has two inputs, and its dropout."""

    def forward(self, below: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return self[1](self[0](below, skip))


class BayesianUNet(ResidualUNet):
    """A U-Net with dropout after each block.

    Args:
        dropout: the share of activations dropped.
        seed: chooses the masks used in eval mode.
    """

    def __init__(
        self,
        *,
        out_channels: int,
        channels: Sequence[int],
        stride: Sequence[int] = (1, 1),
        dropout: float,
        seed: int = 0,
    ) -> None:
        super().__init__(out_channels=out_channels, channels=channels, stride=stride)
        seeds = iter(range(seed * 100, seed * 100 + 100))
        for blocks, in_turn in ((self.encoder, nn.Sequential), (self.decoder, DecoderWithDropout)):
            for level, block in enumerate(blocks):
                blocks[level] = in_turn(block, MonteCarloDropout(dropout, seed=next(seeds)))

    def sample(self, bscans: torch.Tensor, passes: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean logits, and the variance of the softmax summed over the classes, both still coarse.

        Sums are kept rather than samples, so memory does not grow with `passes`.
        """
        dropouts = [module for module in self.modules() if isinstance(module, MonteCarloDropout)]
        first_block, first_dropout = self.encoder[0].children()
        features = first_block(self.stem(bscans))  # nothing is dropped before this, so all passes share it
        logit_sum = probability_sum = square_sum = torch.zeros((), device=bscans.device)
        for draw in range(passes):
            for dropout in dropouts:
                dropout.draw = draw
            logits = self.coarse_logits(first_dropout(features))
            probabilities = logits.softmax(1)
            logit_sum = logit_sum + logits
            probability_sum = probability_sum + probabilities
            square_sum = torch.addcmul(square_sum, probabilities, probabilities)
        variance = square_sum / passes - (probability_sum / passes).square()
        return logit_sum / passes, variance.sum(1, keepdim=True).clamp_min(0)
