"""Attention U-Net (Schlemper et al., Medical Image Analysis 53, 2019)."""

from collections.abc import Sequence

import torch
from monai.networks.nets import AttentionUnet
from torch import nn

from angus_oct.networks.resnet import conv_norm_relu, he_initialise
from angus_oct.networks.upsampling import enlarged


class AttentionUNet(nn.Module):
    """MONAI's `AttentionUnet` on (batch, 1, lateral, axial).

    Args:
        out_channels: classes, background included.
        channels: width of each level, finest first.
        stride: (lateral, axial) pixels that the first level treats as one. Above 1, a strided convolution leads in
            and the logits are interpolated back.
    """

    def __init__(self, *, out_channels: int, channels: Sequence[int], stride: Sequence[int] = (1, 1)) -> None:
        super().__init__()
        self.strided = max(stride) > 1
        self.stem = conv_norm_relu(1, channels[0], 2 * max(stride) + 1, stride) if self.strided else nn.Identity()
        self.unet = AttentionUnet(
            2, channels[0] if self.strided else 1, out_channels, channels, strides=[2] * (len(channels) - 1)
        )
        he_initialise(nn.Sequential(self.stem, self.unet.model[:-1]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        logits = self.unet(self.stem(x))
        return enlarged(logits, x) if self.strided else logits
