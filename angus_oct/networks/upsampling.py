"""The backbones' upsampling, each in the dtype and layout that is fastest."""

import torch
from torch.nn import functional as F


def doubled(features: torch.Tensor, mode: str = "nearest") -> torch.Tensor:
    """Twice the size, in the same dtype. A GPU's autocast would give float32, and widen all that is joined to it."""
    with torch.autocast("cuda", enabled=False):
        return F.interpolate(features, scale_factor=2.0, mode=mode)


def planar(logits: torch.Tensor) -> torch.Tensor:
    """Float32 with one plane for each class: a CPU is slow at interpolation and softmax over a short innermost axis."""
    return logits.to(torch.float32, memory_format=torch.contiguous_format)


def enlarged(logits: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """Planar logits with the size of `like`."""
    return F.interpolate(planar(logits), size=like.shape[2:], mode="bilinear")
