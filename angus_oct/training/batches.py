"""The training loader: crops from a dataset and from the simulator, augmented on the training device."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import count

import torch
from monai.data import Dataset

from angus_oct.inference.band import round_up
from angus_oct.training.crops import CropPool
from angus_oct.training.endless import EndlessBatches
from angus_oct.training.items import require_scans

Pair = tuple[torch.Tensor, torch.Tensor]


class BScanBatches(EndlessBatches):
    """An endless source of {"image", "label"} batches, each (batch, 1, lateral, axial). The dataset is read once.

    Args:
        dataset: preprocessed items whose "image" and "label" are (1, lateral, axial, B-scan), of any sizes.
        crop: (lateral, axial) pixels; `None` for whole B-scans.
        augment: takes and gives images and labels.
        lesion_classes, lesion_share: as in `CropPool`.
        simulator: gives simulated images and labels for a seed.
        simulated_share: the part of each batch that comes from it.
        simulated_reuse: crops cut from each simulated B-scan before new ones are made.
    """

    def __init__(
        self,
        dataset: Dataset,
        *,
        batch_size: int,
        crop: Sequence[int] | None,
        device: torch.device | str,
        seed: int = 0,
        augment: Callable[[torch.Tensor, torch.Tensor], Pair] | None = None,
        lesion_classes: int = 0,
        lesion_share: float = 0.0,
        simulator: Callable[[int], Pair] | None = None,
        simulated_share: float = 0.0,
        simulated_reuse: int = 6,
    ) -> None:
        super().__init__(dataset, batch_size=batch_size, seed=seed, draw_on=device)
        self.crop, self.augment = crop, augment
        self.simulator, self.simulated_reuse = simulator, simulated_reuse
        self.simulated_count = round(batch_size * simulated_share)
        self.simulated: Iterator[Pair] | None = None
        self.make_pool = partial(
            CropPool, generator=self.generator, lesion_classes=lesion_classes, lesion_share=lesion_share
        )

    @cached_property
    def pool(self) -> CropPool:
        require_scans(self.dataset)
        return self.make_pool((bscans_of(item["image"]), bscans_of(item["label"])) for item in self.read_items())

    def __len__(self) -> int:
        """The batches in one pass over the dataset's B-scans."""
        return math.ceil(len(self.pool) / self.batch_size)

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        size = self.crop or [round_up(side, 64) for side in self.pool.largest]
        # An epoch that is cut short gets a new iterator, which must not draw the first simulated eyes again.
        self.simulated = self.simulated or self._simulated_crops(size)
        real_count = self.batch_size - self.simulated_count
        while True:
            parts = [self.pool.crops(real_count, size)] if real_count else []
            parts += [next(self.simulated)] if self.simulated_count else []
            images, labels = (torch.cat(tensors) for tensors in zip(*parts, strict=True))
            if self.augment:
                images, labels = self.augment(images, labels)
            yield {"image": images, "label": labels}

    def _simulated_crops(self, size: Sequence[int]) -> Iterator[Pair]:
        if self.simulator is None:
            raise ValueError("a simulated_share needs a simulator")
        for seed in count(self.generator.initial_seed() * 100_003 + 1_000_000):
            pool = self.make_pool([self.simulator(seed)])
            for _ in range(math.ceil(len(pool) * self.simulated_reuse / self.simulated_count)):
                yield pool.crops(self.simulated_count, size)


def bscans_of(volume: torch.Tensor) -> torch.Tensor:
    """A (channel, lateral, axial, B-scan) volume as a plain batch of its B-scans."""
    return volume.as_subclass(torch.Tensor).permute(3, 0, 1, 2)
