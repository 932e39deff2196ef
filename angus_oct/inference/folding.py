"""A faster copy of a network for inference, which computes the same function."""

import copy
from itertools import pairwise
from typing import cast

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from angus_oct.networks.unet import DecoderBlock
from angus_oct.networks.upsampling import doubled


@torch.no_grad()
def folded(network: nn.Module) -> nn.Module:
    """A channels-last copy in eval mode, with batch norms and upsampling folded into the convolutions beside them."""
    network = copy.deepcopy(network).eval()
    for block in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (conv, norm) in enumerate(list(pairwise(block))):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                block[index], block[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
    for name, module in list(network.named_modules()):
        if isinstance(module, DecoderBlock):
            network.set_submodule(name, FoldedDecoderBlock(module))
    return channels_last(network)


class FoldedDecoderBlock(nn.Module):
    """A `DecoderBlock` that convolves its two inputs apart, so the one from below is never doubled or copied.

    A 3×3 convolution of a doubled image is a 4×4 transposed one of the image itself, at 4/9 of the products.
    """

    def __init__(self, block: DecoderBlock) -> None:
        super().__init__()
        first, shortcut = cast(nn.Conv2d, block.body[0]), cast(nn.Conv2d, block.shortcut)
        channels = [first.in_channels - first.out_channels, first.out_channels]
        below, self.first_skip = (nn.Parameter(part.clone()) for part in first.weight.split(channels, 1))
        self.first_below = nn.Parameter(F.avg_pool2d(below, 2, 1, 1, divisor_override=1).flip(2, 3).transpose(0, 1))
        self.shortcut_below, self.shortcut_skip = (
            nn.Parameter(part.clone()) for part in shortcut.weight.split(channels, 1)
        )
        self.first_bias, self.shortcut_bias, self.rest = first.bias, shortcut.bias, block.body[1:]

    def forward(self, below: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        x = F.conv_transpose2d(below, self.first_below, stride=2, padding=1)
        x = self.rest(x.add_(F.conv2d(skip, self.first_skip, self.first_bias, padding=1)))
        x.add_(doubled(F.conv2d(below, self.shortcut_below, self.shortcut_bias)))
        return x.add_(F.conv2d(skip, self.shortcut_skip)).relu_()


def channels_last(network: nn.Module) -> nn.Module:
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
