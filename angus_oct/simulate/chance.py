"""Random draws with one value per eye."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, replace
from functools import cache
from typing import Any

import torch
from torch import Tensor


class Chance:
    """Seeded draws shaped (eyes, 1, count), which broadcast over (B-scan, lateral, axial).

    Independent B-scans are one eye each. The B-scans of a volume share one eye, and nothing else differs.
    """

    def __init__(self, *, eyes: int, seed: int, device: torch.device) -> None:
        self.eyes = eyes
        self.device = device
        self.generator = torch.Generator(device).manual_seed(seed)
        self._seed = seed
        self._others: dict[int, torch.Generator] = {}

    @contextmanager
    def aside(self, stream: int = 1) -> Iterator[None]:
        """Draw from another stream, so that a detail can be changed without giving every seed another eye."""
        if stream not in self._others:
            self._others[stream] = torch.Generator(self.device).manual_seed(self._seed + 2**31 + (stream - 1) * 2**30)
        first, self.generator = self.generator, self._others[stream]
        yield
        self.generator = first

    def uniform(self, low: float | Tensor = 0.0, high: float | Tensor = 1.0, *, count: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(self.eyes, 1, count, generator=self.generator, device=self.device)

    def log_uniform(self, low: float, high: float, *, count: int = 1) -> Tensor:
        return self.uniform(math.log(low), math.log(high), count=count).exp()

    def normal(self, deviation: float = 1.0, *, count: int = 1) -> Tensor:
        return deviation * self.white(self.eyes, 1, count)

    def happens(self, probability: float | Tensor, *, count: int = 1) -> Tensor:
        """1.0 with the given probability, else 0.0."""
        return (self.uniform(count=count) < probability).float()

    def white(self, *shape: int) -> Tensor:
        """Standard normal noise of any shape."""
        return torch.randn(shape, generator=self.generator, device=self.device)

    def choose(self, options: tuple[Any, ...]) -> Any:
        """One of several dataclasses for each eye, as one dataclass of tensors.

        A field that holds a (low, high) pair becomes a uniform draw from it.
        """
        rows = _as_table(options, self.device)[self.uniform(0, len(options)).long().clamp(max=len(options) - 1)]
        low, high = rows[:, :, 0].unbind(-1)
        values = self.uniform(low, high, count=low.shape[-1]).split(1, -1)
        return replace(options[0], **dict(zip(vars(options[0]), values, strict=True)))


@cache
def _as_table(options: tuple[Any, ...], device: torch.device) -> Tensor:
    """Cached, because a copy to the GPU makes the host wait."""
    ranges = [[value if isinstance(value, tuple) else (value, value) for value in astuple(row)] for row in options]
    return torch.tensor(ranges, dtype=torch.float32, device=device)
