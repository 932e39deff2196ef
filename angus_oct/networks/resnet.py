"""The encoder that DeepLabv3 and TransUNet share."""

from collections.abc import Sequence

import torch
from monai.networks.blocks import Convolution
from monai.networks.nets import ResNetBlock, ResNetBottleneck
from torch import nn


def conv_norm_relu(in_channels: int, out_channels: int, kernel: int, stride: Sequence[int] | int = 1) -> nn.Module:
    return Convolution(2, in_channels, out_channels, stride, kernel, act="relu", norm="batch", bias=False)


def he_initialise(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.kaiming_normal_(module.weight, nonlinearity="relu")


class ResNetEncoder(nn.Module):
    """MONAI's ResNet blocks in any number of stages, giving the features of the stem and of every stage.

    Args:
        channels: width of the stem, then of each stage. A bottleneck stage puts out four times its width.
        blocks: residual blocks in each stage.
        stride: (lateral, axial) stride of the stem.
        halvings: how many stages halve the grid. Those after them double their dilation instead.
    """

    def __init__(
        self, *, channels: Sequence[int], blocks: Sequence[int], bottleneck: bool, stride: Sequence[int], halvings: int
    ) -> None:
        super().__init__()
        kind = ResNetBottleneck if bottleneck else ResNetBlock
        self.widths = [channels[0], *(width * kind.expansion for width in channels[1:])]
        self.stages = nn.ModuleList([conv_norm_relu(1, channels[0], 7, tuple(stride))])
        for index, (planes, depth) in enumerate(zip(channels[1:], blocks, strict=True)):
            above, width = self.widths[index : index + 2]
            step, dilation = (2, 1) if index < halvings else (1, 2 ** (index + 1 - halvings))
            shortcut = nn.Sequential(nn.Conv2d(above, width, 1, step, bias=False), nn.BatchNorm2d(width))
            stage = nn.Sequential(
                kind(above, planes, 2, step, shortcut), *(kind(width, planes, 2) for _ in range(depth - 1))
            )
            for module in stage.modules():
                if isinstance(module, nn.Conv2d) and module.kernel_size == (3, 3):
                    module.dilation = module.padding = (dilation, dilation)
            self.stages.append(stage)

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        features: list[torch.Tensor] = []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        return features
