"""A U-Net's blocks in 8-bit integers, which an x86 CPU multiplies two to four times as fast as floats.

Each B-scan's activations are scaled by their own range. So no model needs calibrating, and a batch is one B-scan.
"""

from functools import lru_cache, partial
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.inference.folding import FoldedDecoderBlock
from angus_oct.networks.unet import ResidualBlock, ResidualUNet

HIGHEST_BYTE, HIGHEST_WEIGHT = 255, 127
SHAPES_KEPT, WEIGHTS_KEPT = 16, 2**23  # for each convolution
HALF = torch.tensor(0.5)  # so that the cast rounds
PHASES = ((0, 0), (0, 1), (1, 0), (1, 1))


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


@torch.no_grad()
def with_int8_blocks(network: nn.Module) -> nn.Module:
    """Swap the blocks of each U-Net in a `folded` network. The first and last layer stay in float32."""
    for unet in [module for module in network.modules() if isinstance(module, ResidualUNet)]:
        for name, block in list(unet.named_modules()):
            if isinstance(block, FoldedDecoderBlock):
                unet.set_submodule(name, Int8DecoderBlock(block))
            elif isinstance(block, ResidualBlock):
                unet.set_submodule(name, Int8Block(block, is_first=name.startswith("encoder.0")))
        unet.set_submodule("pool", PairwiseMaximum())
        if isinstance(unet.head, nn.Conv2d):
            unet.set_submodule("head", PlanarHead(unet.head))
    return network


class Bytes(NamedTuple):
    """Activations of `scale * (values - zero)`."""

    values: torch.Tensor
    scale: float
    zero: int

    @classmethod
    def of(cls, x: torch.Tensor, *, signed: bool = False, keep: bool = False) -> "Bytes":
        """It overwrites `x`, unless that is to be kept: fresh memory is not in the cache."""
        lowest = min(float(x.amin()), 0.0) if signed else 0.0
        scale = (max(float(x.amax()), 0.0) - lowest) / (HIGHEST_BYTE - signed) or 1.0
        zero = int(np.ceil(-lowest / scale))
        shifted = torch.add(HALF + zero if zero else HALF, x, alpha=1 / scale, out=None if keep else x)
        return cls(torch.from_numpy(shifted.numpy().astype(np.uint8)), scale, zero)  # torch's own cast is far slower


class Int8Conv:
    """A convolution of `Bytes` that gives float32."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None = None, *, relu: bool = False) -> None:
        self.scales, self.zeros = _weight_scales(weight), torch.zeros(len(weight), dtype=torch.int64)
        self.bias, self.activation = None if bias is None else bias.detach(), "relu" if relu else "none"
        self.layout = [1, 1], [weight.shape[-1] // 2] * 2, [1, 1], 1  # stride, padding, dilation and groups
        integers = (weight / self.scales[:, None, None, None]).round().to(torch.int8).contiguous()
        # The layout that oneDNN wants depends on the input's shape, and any other can cost ten convolutions.
        self.packed = lru_cache(min(SHAPES_KEPT, 1 + WEIGHTS_KEPT // weight.numel()))(
            partial(torch.ops.onednn.qconv_prepack, integers, self.scales, 1.0, 0, *self.layout)
        )

    def __call__(self, x: Bytes) -> torch.Tensor:
        weights, output = (self.packed(x.values.shape), self.scales, self.zeros, self.bias), (1.0, 0, torch.float32)
        return torch.ops.onednn.qconv_pointwise.default(*x, *weights, *self.layout, *output, self.activation, [], "")


def _weight_scales(weight: torch.Tensor) -> torch.Tensor:
    """One for each output. AVX2 adds two channels' products in 16 bits, so their weights' sum must fit 8 too."""
    pairs = F.pad(weight, (0, 0, 0, 0, 0, weight.shape[1] % 2)).unflatten(1, (-1, 2)).sum(2)
    return torch.cat([weight, pairs], 1).abs().amax((1, 2, 3)).clamp_min(1e-12) / HIGHEST_WEIGHT


class Int8Block(nn.Module):
    """A folded `ResidualBlock`. The first one's input may be the caller's, and negative; no other's is."""

    def __init__(self, block: ResidualBlock, *, is_first: bool) -> None:
        super().__init__()
        first, second = (module for module in block.body if isinstance(module, nn.Conv2d))
        self.first, self.second = Int8Conv(first.weight, first.bias, relu=True), Int8Conv(second.weight, second.bias)
        shortcut, self.is_first = block.shortcut, is_first
        self.shortcut = Int8Conv(shortcut.weight, shortcut.bias) if isinstance(shortcut, nn.Conv2d) else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        given = Bytes.of(x, signed=self.is_first, keep=self.is_first or not self.shortcut)
        return self.second(Bytes.of(self.first(given))).add_(self.shortcut(given) if self.shortcut else x).relu_()


class Int8DecoderBlock(nn.Module):
    """A `FoldedDecoderBlock`. Its transposed convolution becomes a 2×2 one for each pixel of a doubled one."""

    def __init__(self, block: FoldedDecoderBlock) -> None:
        super().__init__()
        kernel = block.first_below.transpose(0, 1).flip(2, 3)
        (second,) = (module for module in block.rest.children() if isinstance(module, nn.Conv2d))
        self.first_below = Int8Conv(torch.cat([kernel[..., column::2, row::2] for column, row in PHASES]))
        self.first_skip = Int8Conv(block.first_skip, block.first_bias)
        self.second = Int8Conv(second.weight, second.bias)
        self.shortcut_below = Int8Conv(block.shortcut_below, block.shortcut_bias)
        self.shortcut_skip = Int8Conv(block.shortcut_skip)

    def forward(self, below: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        (width, depth), lower, level = below.shape[2:], Bytes.of(below), Bytes.of(skip)
        x = self.first_skip(level)
        for (column, row), phase in zip(PHASES, self.first_below(lower).chunk(4, 1), strict=True):
            x[..., column::2, row::2].add_(phase[..., column : column + width, row : row + depth])
        x, shortcut = self.second(Bytes.of(x.relu_())), self.shortcut_below(lower)
        for column, row in PHASES:
            x[..., column::2, row::2].add_(shortcut)
        return x.add_(self.shortcut_skip(level)).relu_()


class PairwiseMaximum(nn.Module):
    """2×2 max-pooling without the indices that torch's own always finds."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        columns = torch.maximum(x[:, :, ::2], x[:, :, 1::2])
        return torch.maximum(columns[..., ::2], columns[..., 1::2])


class PlanarHead(nn.Module):
    """A 1×1 convolution as a matrix product, which gives one plane for each class at no cost."""

    def __init__(self, head: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = head.weight.flatten(1), cast(torch.Tensor, head.bias)[:, None]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.bias, self.weight, x[0].flatten(1)).unflatten(1, x.shape[2:])[None]
