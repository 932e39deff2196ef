"""The paper's feature extractor: a convolutional autoencoder for each scale, joined by a denoising autoencoder."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.anomaly.dcae.patches import LATERAL_STEPS, PATCH, cut_windows, scale_view

KERNEL = 9
POOL = 3
POOLED = (PATCH - KERNEL + 1) // POOL
# Spreads tissue over the range in which an ELU bends, and keeps it above the ELU's floor of -1.
GAIN, OFFSET = 3.0, -0.5


def fully_connected(widths: Sequence[int], dropout: float) -> nn.Sequential:
    layers = [(nn.Dropout(dropout), nn.Linear(a, b), nn.ELU()) for a, b in pairwise(widths)]
    return nn.Sequential(*(module for layer in layers for module in layer))


class PatchEncoder(nn.Module):
    """`filters`c9-3p, then fully connected layers of the given `widths`. The paper's is 512c9-3p-2048f-512f."""

    def __init__(self, *, filters: int, widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.widths = [filters * POOLED**2, *widths]
        self.convolution = nn.Conv2d(1, filters, KERNEL)
        self.layers = fully_connected(self.widths, dropout)

    def forward(self, patches: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The codes of (count, 1, 32, 32) patches, and where each pooled maximum was."""
        responses = self.convolution(F.dropout(GAIN * patches + OFFSET, self.dropout, self.training))
        # ELU is increasing, so it gives the same after pooling as before, on a ninth of the values.
        pooled, switches = F.max_pool2d(responses, POOL, return_indices=True)
        return self.layers(F.elu(pooled).movedim(1, -1).flatten(1)), switches

    def dense(self, pixels: torch.Tensor, centres: torch.Tensor, *, step: int) -> torch.Tensor:
        """The codes that `forward` gives for the patches around the centres, with the image convolved only once."""
        view = scale_view(GAIN * pixels + OFFSET, step)[None, None]
        weight = self.convolution.weight.to(memory_format=torch.channels_last)
        responses = F.conv2d(view, weight, self.convolution.bias, dilation=(step, 1))
        pooled = F.elu(F.max_pool2d(responses, POOL, stride=1, dilation=(step, 1)))[0].movedim(0, -1)
        return self.layers(cut_windows(pooled, centres, size=POOLED, steps=(POOL * step, POOL)).flatten(1))


class PatchDecoder(nn.Module):
    """The mirror image of an encoder, with unpooling and a deconvolution."""

    def __init__(self, encoder: PatchEncoder) -> None:
        super().__init__()
        self.layers = fully_connected(encoder.widths[::-1], encoder.dropout).append(nn.Dropout(encoder.dropout))
        self.deconvolution = nn.ConvTranspose2d(encoder.convolution.out_channels, 1, KERNEL)

    def forward(self, codes: torch.Tensor, switches: torch.Tensor) -> torch.Tensor:
        pooled = self.layers(codes).unflatten(1, (POOLED, POOLED, -1)).movedim(-1, 1)
        return (F.elu(self.deconvolution(F.max_unpool2d(pooled, switches, (POOL, POOL)))) - OFFSET) / GAIN


class AutoencoderFeatures(nn.Module):
    """The encoding halves of all three autoencoders, DCAE_ent in the paper. The decoders exist only in training."""

    def __init__(self, *, filters: int, widths: Sequence[int], features: int = 256, dropout: float) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(
            PatchEncoder(filters=filters, widths=widths, dropout=dropout) for _ in LATERAL_STEPS
        )
        self.joint = nn.Linear(len(LATERAL_STEPS) * widths[-1], features)

    def codes(self, pairs: torch.Tensor) -> torch.Tensor:
        """Both scales' codes side by side."""
        return torch.cat([encoder(pairs[:, [scale]])[0] for scale, encoder in enumerate(self.encoders)], dim=1)

    def join(self, codes: torch.Tensor) -> torch.Tensor:
        return F.elu(self.joint(codes))

    def forward(self, pairs: torch.Tensor) -> torch.Tensor:
        """The features of (count, 2, 32, 32) pairs."""
        return self.join(self.codes(pairs))

    def dense_codes(self, pixels: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
        """The codes of the pairs around (count, 2) centres of an image, sharing what overlapping patches share."""
        scales = zip(cast(Sequence[PatchEncoder], self.encoders), LATERAL_STEPS, strict=True)
        return torch.cat([encoder.dense(pixels, centres, step=step) for encoder, step in scales], dim=1)


class PatchAutoencoders(nn.Module):
    """Both scales' encoders with new decoders, as they are trained: from (count, 2, 32, 32) pairs to their copies."""

    def __init__(self, features: AutoencoderFeatures) -> None:
        super().__init__()
        self.encoders = features.encoders
        self.decoders = nn.ModuleList(PatchDecoder(cast(PatchEncoder, encoder)) for encoder in self.encoders)

    def forward(self, pairs: torch.Tensor) -> torch.Tensor:
        scales = zip(self.encoders, self.decoders, pairs.split(1, dim=1), strict=True)
        return torch.cat([decoder(*encoder(patches)) for encoder, decoder, patches in scales], dim=1)
