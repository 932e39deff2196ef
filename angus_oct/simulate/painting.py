"""Drawing on batches of B-scans, (B-scan, lateral, axial), at a cost that does not grow with the number of shapes."""

import torch
from torch import Tensor
from torch.nn import functional as F


def steps(rows: Tensor, heights: Tensor, depth: int) -> Tensor:
    """Columns that rise by `heights` at the fractional `rows`, both (B-scan, lateral, steps)."""
    rows, heights = torch.broadcast_tensors(rows.clamp(0, depth), heights)
    whole = rows.long()
    spill = heights * (rows - whole)
    rises = rows.new_zeros(*rows.shape[:2], depth + 2)
    rises.scatter_add_(2, torch.cat([whole, whole + 1], 2), torch.cat([heights - spill, spill], 2))
    return rises[..., :depth].cumsum(2)


def spans(tops: Tensor, bottoms: Tensor, values: Tensor, depth: int) -> Tensor:
    """The sum of `values` over the spans of each column. A span that ends above its top is empty."""
    tops, bottoms, values = torch.broadcast_tensors(tops, bottoms, values)
    return steps(torch.cat([tops, bottoms.maximum(tops)], 2), torch.cat([values, -values], 2), depth)


def ramp(x: Tensor, zero: float | Tensor, one: float | Tensor) -> Tensor:
    """0 at `zero`, 1 at `one`, linear between them and level beyond."""
    return (x - zero).div_(one - zero).clamp_(0, 1)


def bell(x: Tensor, width: float | Tensor) -> Tensor:
    return (x / width).square_().clamp_(max=40).neg_().exp_()  # far tails would be slow denormal numbers


def gaussian_taps(sigma: Tensor, radius: int) -> Tensor:
    """Weights that sum to 1, (eyes, 1, 2 * radius + 1)."""
    taps = bell(torch.arange(-radius, radius + 1, device=sigma.device), 2**0.5 * sigma)
    return taps / taps.sum(2, keepdim=True)


def convolve(images: Tensor, lateral: Tensor, axial: Tensor) -> Tensor:
    """Filter each B-scan with its own taps along both axes."""
    count, across, down = len(images), lateral.shape[2] // 2, axial.shape[2] // 2
    padded = F.pad(images[None], (down, down, across, across), mode="replicate")
    padded = F.conv2d(padded, lateral.expand(count, 1, -1)[..., None], groups=count)
    return F.conv2d(padded, axial.expand(count, 1, -1)[:, None], groups=count)[0]


def blur(images: Tensor, lateral: Tensor, axial: Tensor) -> Tensor:
    """A Gaussian blur with each eye's own sigmas, in pixels, of up to about 2."""
    return convolve(images, gaussian_taps(lateral, 3), gaussian_taps(axial, 3))


def displace(images: Tensor, lateral: Tensor, axial: Tensor) -> Tensor:
    """Move the pixels of (B-scan, channel, lateral, axial) images by two fields, in pixels."""
    width, depth = images.shape[2:]
    columns = torch.arange(1 - width, width, 2, device=images.device)[:, None] / width
    rows = torch.arange(1 - depth, depth, 2, device=images.device) / depth
    grid = torch.stack([rows.add(axial, alpha=2 / depth), columns.add(lateral, alpha=2 / width)], 3)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)
