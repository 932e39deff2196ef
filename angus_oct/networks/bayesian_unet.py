"""WeakAnD's layer network and its Monte Carlo dropout uncertainty."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.networks.unet import ResidualUNet


class MonteCarloDropout(nn.Module):
    """Dropout that stays on in eval mode, where its mask depends on `draw` alone.

    Every B-scan meets the same masks, so batch size, order and sharding cannot change a result.
    """

    def __init__(self, rate: float, *, whole_channels: bool, seed: int) -> None:
        super().__init__()
        self.rate, self.whole_channels, self.seed = rate, whole_channels, seed
        self.draw = 0
        self._channel_masks: dict[tuple, torch.Tensor] = {}

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.training:
            return (F.dropout2d if self.whole_channels else F.dropout)(x, self.rate)
        return x * (self._channel_mask(x) if self.whole_channels else self._pixel_mask(x))

    def _pixel_mask(self, x: torch.Tensor) -> torch.Tensor:
        generator = torch.Generator(x.device).manual_seed(self.seed * 100_003 + self.draw)
        return torch.empty_like(x[:1]).bernoulli_(1 - self.rate, generator=generator).div_(1 - self.rate)

    def _channel_mask(self, x: torch.Tensor) -> torch.Tensor:
        key = (self.seed, self.draw, x.device, x.dtype)
        if key not in self._channel_masks:
            generator = torch.Generator().manual_seed(self.seed * 100_003 + self.draw)
            keep = torch.rand(x.shape[1], 1, 1, generator=generator) >= self.rate
            self._channel_masks[key] = (keep / (1 - self.rate)).to(x)
        return self._channel_masks[key]


class BayesianUNet(ResidualUNet):
    """A U-Net with dropout after each block.

    Args:
        dropout: the share of activations dropped.
        whole_channels: drop channels rather than single activations, whose random numbers cost a CPU more than the
            convolutions do.
        seed: chooses the masks used in eval mode.
    """

    def __init__(
        self,
        *,
        out_channels: int,
        channels: Sequence[int],
        stride: Sequence[int] = (1, 1),
        dropout: float,
        whole_channels: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(out_channels=out_channels, channels=channels, stride=stride)
        seeds = iter(range(seed * 100, seed * 100 + 100))
        for blocks in (self.encoder, self.decoder):
            for level, block in enumerate(blocks):
                drop = MonteCarloDropout(dropout, whole_channels=whole_channels, seed=next(seeds))
                blocks[level] = nn.Sequential(block, drop)

    def sample(self, bscans: torch.Tensor, passes: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean logits, and the variance of the softmax summed over the classes, both still coarse.

        Sums are kept rather than samples, so memory does not grow with `passes`.
        """
        dropouts = [module for module in self.modules() if isinstance(module, MonteCarloDropout)]
        features = self.stem(bscans)
        logit_sum = probability_sum = square_sum = torch.zeros((), device=bscans.device)
        for draw in range(passes):
            for dropout in dropouts:
                dropout.draw = draw
            # Softmax over a short innermost axis is slow on a CPU, so leave channels-last here.
            logits = self.coarse_logits(features).to(torch.float32, memory_format=torch.contiguous_format)
            probabilities = logits.softmax(1)
            logit_sum = logit_sum + logits
            probability_sum = probability_sum + probabilities
            square_sum = torch.addcmul(square_sum, probabilities, probabilities)
        variance = square_sum / passes - (probability_sum / passes).square()
        return logit_sum / passes, variance.sum(1, keepdim=True).clamp_min(0)
