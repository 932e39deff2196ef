"""What the training loaders share: they draw random batches without end, and read their scans once."""

from collections.abc import Iterable

import torch
from monai.data import Dataset

from angus_oct.runtime.devices import rank
from angus_oct.training.usable import read_all


class EndlessBatches:
    """Its `generator` differs between the processes of a job."""

    def __init__(self, dataset: Dataset, *, batch_size: int, seed: int, draw_on: torch.device | str) -> None:
        self.dataset, self.batch_size = dataset, batch_size
        self.generator = torch.Generator(draw_on).manual_seed(seed + 1009 * rank())

    def skip_to(self, iteration: int) -> None:
        """Draw new batches after a resumed run's `iteration`, rather than the first ones again."""
        self.generator.manual_seed(self.generator.initial_seed() + 7919 * iteration)

    def read_items(self) -> Iterable[dict]:
        return read_all(self.dataset)
