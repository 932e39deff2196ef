"""The ANGUS paper's residual U-Net."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.networks.upsampling import doubled, planar


class ResidualBlock(nn.Module):
    """Two 3×3 convolutions with batch norm and ReLU. The input joins after the second norm."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(in_channels, out_channels, 3, padding=1, bias=False),
            nn.BatchNorm2d(out_channels),
            nn.ReLU(inplace=True),
            nn.Conv2d(out_channels, out_channels, 3, padding=1, bias=False),
            nn.BatchNorm2d(out_channels),
        )
        self.shortcut = nn.Identity() if in_channels == out_channels else nn.Conv2d(in_channels, out_channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.convolve(x)

    def convolve(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


class DecoderBlock(ResidualBlock):
    """A residual block on the level below, doubled in size, and on the encoder's output of its own level."""

    def __init__(self, below_channels: int, channels: int) -> None:
        super().__init__(below_channels + channels, channels)

    def forward(self, below: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return self.convolve(torch.cat([doubled(below), skip], 1))


class ResidualUNet(nn.Module):
    """Residual blocks with max-pooling down and nearest-neighbour upsampling, on (batch, 1, lateral, axial).

    Args:
        out_channels: classes, background included.
        channels: width of each level, finest first.
        stride: (lateral, axial) pixels that the first level treats as one. Above 1, a strided convolution leads in
            and the logits are interpolated back, which saves most of the time.

    Both sides of the input must be multiples of `stride * 2 ** (levels - 1)`.
    """

    def __init__(self, *, out_channels: int, channels: Sequence[int], stride: Sequence[int] = (1, 1)) -> None:
        super().__init__()
        lateral, axial = stride
        self.scale = [float(lateral), float(axial)]
        self.strided = lateral * axial > 1
        self.stem: nn.Module = nn.Identity()
        if self.strided:
            kernel, padding = (lateral + lateral // 2 * 2, axial + axial // 2 * 2), (lateral // 2, axial // 2)
            self.stem = nn.Conv2d(1, channels[0], kernel, (lateral, axial), padding)
        widths = [channels[0] if self.strided else 1, *channels]
        self.encoder = nn.ModuleList(ResidualBlock(above, width) for above, width in pairwise(widths))
        self.decoder = nn.ModuleList(DecoderBlock(below, width) for below, width in pairwise(channels[::-1]))
        self.pool = nn.MaxPool2d(2)
        self.head = nn.Conv2d(channels[0], out_channels, 1)
        for module in self.modules():
            if isinstance(module, nn.Conv2d) and module is not self.head:
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.to_input_size(self.strided_logits(x))

    def strided_logits(self, x: torch.Tensor) -> torch.Tensor:
        """The logits before they are interpolated to the input's size."""
        return self.coarse_logits(self.encoder[0](self.stem(x)))

    def coarse_logits(self, x: torch.Tensor) -> torch.Tensor:
        """From the first block's output to float32 logits of the same size."""
        skips: list[torch.Tensor] = []
        for level, block in enumerate(self.encoder):
            x = block(self.pool(x)) if level > 0 else x
            skips.append(x)
        for level, block in enumerate(self.decoder):
            x = block(x, skips[-2 - level])
        return planar(self.head(x))

    def to_input_size(self, x: torch.Tensor) -> torch.Tensor:
        return F.interpolate(x, scale_factor=self.scale, mode="bilinear") if self.strided else x
