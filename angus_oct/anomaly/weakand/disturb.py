"""Changes to real B-scans: into abnormal ones in the same device's look, and into another device's look."""

import torch
from torch.nn import functional as F

GAPS = 3
HALF_WIDTH, HEIGHT = (7.0, 70.0), (0.2, 0.7)  # columns, and rows for each of those


def disturb(
    bscans: torch.Tensor, top: torch.Tensor, bottom: torch.Tensor, generator: torch.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Part each retina at a few places, lift what lies above, and fill the gaps with speckle of any brightness.

    Returns the B-scans and the mask of the gaps.

    Args:
        top, bottom: the retina's edges in rows, each (B-scans, lateral).
    """
    count, _, width, depth = bscans.shape
    columns, rows = (torch.arange(size, device=bscans.device) for size in (width, depth))

    def uniform(low: float, high: float) -> torch.Tensor:
        return low + (high - low) * torch.rand(count, 1, 1, 1, generator=generator, device=bscans.device)

    top, bottom = top[:, None, :, None], bottom[:, None, :, None]
    gaps = torch.zeros_like(bscans, dtype=torch.bool)
    for _ in range(GAPS):
        half_width = HALF_WIDTH[0] * (HALF_WIDTH[1] / HALF_WIDTH[0]) ** uniform(0, 1)
        across = (columns[:, None] - uniform(0.15, 0.85) * width) / half_width
        lift = (half_width * uniform(*HEIGHT) * (1 - across.square()).clamp_min(0) * (bottom > top)).round()
        cut = top.lerp(bottom, uniform(0.3, 2).clamp_max(0.99))  # mostly at Bruch's membrane
        source = torch.where(rows < cut, rows + lift, rows).long().clamp_max(depth - 1)
        speckle = F.avg_pool2d(torch.randn(bscans.shape, generator=generator, device=bscans.device), 2, 1, 1)
        filling = (0.03 + 0.7 * uniform(0, 1)) * (1 + uniform(0.2, 0.6) * speckle[..., 1:, 1:])
        gap = (rows < cut) & (rows >= cut - lift)
        bscans, gaps = torch.where(gap, filling.clamp(0, 1), bscans.gather(-1, source)), gap | gaps.gather(-1, source)
        top = top - lift
    return bscans, gaps


def glaze(bscans: torch.Tensor, top: torch.Tensor, bottom: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """What is normal on other devices: a glint along the surface, and nuclear layers that are hardly dark."""
    glint, width, fill = torch.rand(3, len(bscans), 1, 1, 1, generator=generator, device=bscans.device)
    rows = torch.arange(bscans.shape[-1], device=bscans.device) + 0.5
    top, bottom = top[:, None, :, None], bottom[:, None, :, None]
    inside = (rows > top) & (rows < bottom)
    usual = (bscans * inside).sum((2, 3), keepdim=True) / inside.sum((2, 3), keepdim=True).clamp_min(1)
    tissue = inside * (3 * bscans / usual).clamp_max(1).nan_to_num()  # fluid stays dark
    lifted = bscans + 0.6 * fill * tissue * (usual - bscans).clamp_min(0)
    surface = inside * (-((rows - top - 1.5) / (1 + width)).square().clamp_max(40)).exp()
    return lifted.lerp(torch.ones_like(lifted), 0.75 * glint * surface)
