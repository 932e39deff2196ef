"""TransUNet (Chen et al., arXiv 2102.04306)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from monai.networks.blocks import TransformerBlock
from torch import nn

from angus_oct.networks.resnet import ResNetEncoder, conv_norm_relu, he_initialise
from angus_oct.networks.upsampling import doubled, enlarged


class GridTransformer(nn.Module):
    """A vision transformer whose tokens are the cells of a feature map.

    A depthwise convolution encodes the positions. A learnt table, as in the original, would fix the B-scan's size.
    """

    def __init__(self, in_channels: int, hidden: int, mlp: int, layers: int, heads: int) -> None:
        super().__init__()
        self.embed = nn.Conv2d(in_channels, hidden, 1)
        self.position = nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden)
        self.blocks = nn.ModuleList(
            TransformerBlock(hidden, mlp, heads, qkv_bias=True, use_flash_attention=True) for _ in range(layers)
        )
        self.norm = nn.LayerNorm(hidden)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        grid = self.embed(x)
        tokens = (grid + self.position(grid)).flatten(2).transpose(1, 2)
        for block in self.blocks:
            tokens = block(tokens)
        return self.norm(tokens).transpose(1, 2).reshape_as(grid)


class TransUNet(nn.Module):
    """A ResNet, a transformer on its coarsest features and a U-Net decoder. Takes (batch, 1, lateral, axial).

    Args:
        out_channels: classes, background included.
        channels, blocks, bottleneck: see `ResNetEncoder`. The stem and every stage halve the grid.
        hidden, mlp, layers, heads: the transformer's size.
        decoder_channels: width after the transformer, then after each doubling of the grid. Where they end before
            the input's size, the logits are interpolated to it.
    """

    def __init__(
        self,
        *,
        out_channels: int,
        channels: Sequence[int],
        blocks: Sequence[int],
        hidden: int,
        mlp: int,
        layers: int,
        heads: int,
        decoder_channels: Sequence[int],
        bottleneck: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = ResNetEncoder(
            channels=channels, blocks=blocks, bottleneck=bottleneck, stride=(2, 2), halvings=len(blocks)
        )
        *skips, deepest = self.encoder.widths
        self.bridge = conv_norm_relu(hidden, decoder_channels[0], 3)
        self.decoder = nn.ModuleList(
            nn.Sequential(conv_norm_relu(below + skip, width, 3), conv_norm_relu(width, width, 3))
            for (below, width), skip in zip(pairwise(decoder_channels), [*skips[::-1], 0], strict=False)
        )
        he_initialise(self)
        self.transformer = GridTransformer(deepest, hidden, mlp, layers, heads)
        self.head = nn.Conv2d(decoder_channels[-1], out_channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        features = self.encoder(x)
        y = self.bridge(self.transformer(features.pop()))
        for block in self.decoder:
            y = doubled(y, "bilinear")
            y = block(torch.cat([y, features.pop()], 1) if len(features) else y)
        return enlarged(self.head(y), x)
