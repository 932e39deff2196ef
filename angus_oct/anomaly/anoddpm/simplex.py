"""Simplex noise (Perlin, 2001) in two dimensions, summed over octaves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch

SKEW, UNSKEW = (math.sqrt(3) - 1) / 2, (3 - math.sqrt(3)) / 6
UNIT_RANGE = 99.2  # brings one octave with unit gradients to within ±1


@dataclass(frozen=True, kw_only=True)
class SimplexNoise:
    """Noise with structure as large as a lesion, which white noise would leave visible.

    Args:
        octaves: each has half the period of the one before.
        persistence: the factor by which the amplitude falls from one octave to the next.
        period: of the first octave, in pixels.
    """

    octaves: int = 6
    persistence: float = 0.8
    period: float = 64.0

    def __call__(
        self, count: int, size: Sequence[int], *, device: torch.device, generator: torch.Generator | None = None
    ) -> torch.Tensor:
        """(count, 1, *size) independent images. A CPU's generator gives the same ones on any device."""
        random = partial(torch.rand, generator=generator, device=generator.device if generator else device)
        pixels = torch.cartesian_prod(*(torch.arange(side, device=device) for side in size))
        noise = torch.zeros(count, len(pixels), device=device)
        for octave in range(self.octaves):
            frequency = 2**octave / self.period
            # The noise is 0 on the lattice's corners, so these must not stay in one place.
            points = pixels * frequency + random(2).to(device)
            side = math.ceil((max(size) * frequency + 1) * (1 + 2 * SKEW)) + 2
            angles = random(count, side * side).to(device) * (2 * math.pi)
            noise += self.persistence**octave * _octave(points, angles, side)
        return noise.view(count, 1, *size)


def _octave(points: torch.Tensor, angles: torch.Tensor, side: int) -> torch.Tensor:
    """The noise at (count, 2) points, given the gradient's angle at each corner of a lattice of `side` × `side`."""
    skewed = points + SKEW * points.sum(1, keepdim=True)
    first, within = skewed.floor(), skewed.frac()
    lower = within[:, 0] > within[:, 1]
    corners = torch.stack([first, first + torch.stack([lower, ~lower], dim=1), first + 1])
    offsets = points - (corners - UNSKEW * corners.sum(-1, keepdim=True))
    pulls = UNIT_RANGE * offsets * (0.5 - offsets.square().sum(-1, keepdim=True)).clamp_min(0) ** 4
    index = (corners[..., 0] * side + corners[..., 1]).long()
    return (angles.cos()[:, index] * pulls[..., 0] + angles.sin()[:, index] * pulls[..., 1]).sum(1)
