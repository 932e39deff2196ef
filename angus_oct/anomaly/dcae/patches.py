"""The pair of patches around a pixel: 32×32, and 128×32 reduced to 32×32."""

from collections.abc import Callable

import torch
from torch.nn import functional as F

from angus_oct.anomaly.band import Band

PATCH = 32
LATERAL_STEPS = (1, 4)


def scale_view(pixels: torch.Tensor, step: int) -> torch.Tensor:
    """Pad a (lateral, axial) image and average each `step` neighbouring columns, without dropping any.

    The patch around (x, y) is then `view[x : x + PATCH * step : step, y : y + PATCH]`.
    """
    half = PATCH // 2
    # Mirrored at the sides, since the outermost column is often dark and must not be repeated.
    columns = torch.arange(-half * step, len(pixels) + half * step, device=pixels.device).abs()
    columns = torch.minimum(columns, 2 * (len(pixels) - 1) - columns).clamp_min(0)
    padded = F.pad(pixels[columns], (half, half), mode="replicate")[None]
    return F.avg_pool2d(padded, (step, 1), stride=1)[0]


def cut_windows(image: torch.Tensor, corners: torch.Tensor, *, size: int, steps: tuple[int, int]) -> torch.Tensor:
    """Cut (count, size, size, ...) samples, `steps` apart, out of (lateral, axial, ...) at (count, 2) corners."""
    width, height = image.shape[:2]
    offsets = torch.arange(size, device=image.device)
    window = offsets[:, None] * steps[0] * height + offsets * steps[1]
    index = (corners[:, 0] * height + corners[:, 1])[:, None, None] + window
    return image.reshape(width * height, *image.shape[2:]).index_select(0, index.flatten()).unflatten(0, index.shape)


def cut_pairs(pixels: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    """The (count, 2, 32, 32) pairs of a (lateral, axial) image around (count, 2) centres."""
    scales = [cut_windows(scale_view(pixels, step), centres, size=PATCH, steps=(step, 1)) for step in LATERAL_STEPS]
    return torch.stack(scales, dim=1)


def random_pairs(band: Band, count: int) -> torch.Tensor:
    """Pairs around random pixels of the retina, half of them mirrored so that either eye looks normal."""
    pixels = band.retina.nonzero()
    pairs = cut_pairs(band.pixels, pixels[torch.randint(len(pixels), (count,))])
    return torch.where(torch.rand(count, 1, 1, 1, device=pairs.device) < 0.5, pairs.flip(2), pairs)


@torch.no_grad()
def in_batches(encode: Callable[[torch.Tensor], torch.Tensor], pairs: torch.Tensor) -> torch.Tensor:
    """Encode any number of stored pairs in little memory."""
    return torch.cat([encode(batch.float()) for batch in pairs.split(256)])
