"""DeepLabv3 (Chen et al., arXiv 1706.05587)."""

from collections.abc import Sequence

import torch
from torch import nn

from angus_oct.networks.resnet import ResNetEncoder, conv_norm_relu, he_initialise
from angus_oct.networks.upsampling import enlarged


class AtrousPyramid(nn.Module):
    """Atrous spatial pyramid pooling. MONAI's `SimpleASPP` lacks the separable convolutions and the image branch."""

    def __init__(self, in_channels: int, out_channels: int, rates: Sequence[int]) -> None:
        super().__init__()
        self.branches = nn.ModuleList([conv_norm_relu(in_channels, out_channels, 1)])
        for rate in rates:
            depthwise = nn.Conv2d(in_channels, in_channels, 3, 1, rate, rate, groups=in_channels, bias=False)
            self.branches.append(nn.Sequential(depthwise, conv_norm_relu(in_channels, out_channels, 1)))
        # No batch norm here: a batch of two B-scans would give it two values per channel.
        self.image = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(in_channels, out_channels, 1), nn.ReLU())
        self.merge = conv_norm_relu((len(rates) + 2) * out_channels, out_channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        features = [branch(x) for branch in self.branches]
        features.append(self.image(x).expand_as(features[0]))
        return self.merge(torch.cat(features, 1))


class DeepLabV3(nn.Module):
    """A dilated ResNet and an atrous pyramid, with the logits interpolated back. Takes (batch, 1, lateral, axial).

    Args:
        out_channels: classes, background included.
        channels, blocks, bottleneck, stride, halvings: see `ResNetEncoder`.
        pyramid_channels: width of each branch of the pyramid.
        rates: dilations of its 3×3 branches.
    """

    def __init__(
        self,
        *,
        out_channels: int,
        channels: Sequence[int],
        blocks: Sequence[int],
        halvings: int,
        pyramid_channels: int,
        rates: Sequence[int] = (6, 12, 18),
        bottleneck: bool = False,
        stride: Sequence[int] = (2, 2),
    ) -> None:
        super().__init__()
        self.encoder = ResNetEncoder(
            channels=channels, blocks=blocks, bottleneck=bottleneck, stride=stride, halvings=halvings
        )
        self.pyramid = AtrousPyramid(self.encoder.widths[-1], pyramid_channels, rates)
        he_initialise(self)
        self.head = nn.Conv2d(pyramid_channels, out_channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return enlarged(self.head(self.pyramid(self.encoder(x)[-1])), x)
