"""The training loader of the models that learn from flattened healthy retinas."""

import math
import random
from collections.abc import Callable, Iterator
from functools import cached_property

import torch
from monai.data import Dataset

from angus_oct.anomaly.band import Band, find_bands
from angus_oct.errors import InputError
from angus_oct.networks.retina import RetinaFinder
from angus_oct.runtime.errors import plain_errors
from angus_oct.training.batches import bscans_of
from angus_oct.training.endless import EndlessBatches


class HealthySamples(EndlessBatches):
    """An endless source of {"image", "label"} batches in which both are the same samples. The dataset is read once.

    Args:
        dataset: preprocessed items whose "image" is (1, lateral, axial, B-scan). Each gives equally many samples.
        cut: takes a band and a count, and gives so many random samples of it.
        count: about how many samples are kept in all.
        simulator: gives simulated images and labels for a seed.
        simulated_seeds: it is called with the seeds from 0 up to this.
        simulated_share: the part of the samples that comes from it.
        whole_bands: about how many bands are kept whole as well, in the same shares as the samples.
    """

    def __init__(
        self,
        dataset: Dataset,
        *,
        retina: RetinaFinder,
        cut: Callable[[Band, int], torch.Tensor],
        count: int,
        batch_size: int,
        device: torch.device | str,
        seed: int = 0,
        simulator: Callable[[int], tuple[torch.Tensor, torch.Tensor]],
        simulated_seeds: int = 1,
        simulated_share: float = 0.0,
        whole_bands: int = 0,
    ) -> None:
        super().__init__(dataset, batch_size=batch_size, seed=seed, draw_on="cpu")
        self.retina, self.cut, self.count = retina, cut, count
        self.simulator, self.simulated_seeds, self.simulated_share = simulator, simulated_seeds, simulated_share
        self.device = torch.device(device)
        self.whole_bands = whole_bands
        self._bands: list[Band] = []

    @cached_property
    def pool(self) -> torch.Tensor:
        """All samples in a random order, in half precision."""
        with plain_errors():
            parts = [samples.half() for stack, count in self._stacks() for samples in self._cut(stack, count)]
        if not parts:
            raise InputError("no retina was found in any of the healthy scans")
        samples = torch.cat(parts)
        return samples[torch.randperm(len(samples))]

    @property
    def bands(self) -> list[Band]:
        """Some of the bands that the samples were cut from, in a random order."""
        _ = self.pool  # cutting it keeps them
        return random.Random(0).sample(self._bands, len(self._bands))

    def __len__(self) -> int:
        """The batches in one pass over the samples."""
        return math.ceil(self.count / self.batch_size)

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        while True:
            samples = self.pool[torch.randint(len(self.pool), (self.batch_size,), generator=self.generator)].float()
            yield {"image": samples, "label": samples}

    def _stacks(self) -> Iterator[tuple[torch.Tensor, int]]:
        """Stacks of B-scans, and how many samples each is to give."""
        simulated = round(self.count * self.simulated_share)
        for item in self.read_items():
            yield bscans_of(item["image"]), math.ceil((self.count - simulated) / len(self.dataset))
        for seed in range(self.simulated_seeds if simulated else 0):
            yield self.simulator(seed)[0], math.ceil(simulated / self.simulated_seeds)

    def _cut(self, bscans: torch.Tensor, count: int) -> Iterator[torch.Tensor]:
        if count:
            chosen, counts = torch.randperm(len(bscans))[torch.arange(count) % len(bscans)].unique(return_counts=True)
            for index, band in find_bands(self.retina, bscans[chosen].to(self.device)):
                chance = self.whole_bands * counts[index] / self.count
                if self.whole_bands and (torch.rand(()) < chance or not self._bands):
                    self._bands.append(band)
                yield self.cut(band, int(counts[index]))
