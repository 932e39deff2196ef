"""Training batches from stored pools of B-scans, whose labels are sets of classes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import torch
from monai.data import Dataset

from angus_oct.training.batches import Pair
from angus_oct.training.crops import CropPool
from angus_oct.training.endless import EndlessBatches

MOST_CLASSES = 12


class StoredBatches(EndlessBatches):
    """An endless source of {"image", "label"} batches for `ClassSetLoss`. What padding adds is not graded.

    Args:
        pools: pairs of a folder and its share of the crops. Each of its files is a list of dictionaries that hold a
            uint8 "image" and int16 sets, all (B-scans, 1, lateral, axial).
        key: the sets to learn.
        lesion_classes, lesion_share: as in `CropPool`. A pixel whose set holds only lesions is one.
    """

    def __init__(
        self,
        pools: Sequence[tuple[str, float]],
        *,
        key: str,
        batch_size: int,
        crop: Sequence[int],
        device: torch.device | str,
        augment: Callable[[torch.Tensor, torch.Tensor], Pair],
        seed: int = 0,
        lesion_classes: int = 0,
        lesion_share: float = 0.0,
    ) -> None:
        super().__init__(Dataset(pools), batch_size=batch_size, seed=seed, draw_on=device)
        self.key, self.crop, self.augment = key, crop, augment
        self.lesion_bits, self.lesion_share = (2 << lesion_classes) - 2, lesion_share

    @cached_property
    def pools(self) -> list[tuple[CropPool, torch.Tensor]]:
        return [self._read(Path(folder)) for folder, _ in self.dataset.data]

    def __len__(self) -> int:
        return sum(len(pool) for pool, _ in self.pools) // self.batch_size

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        shares = torch.tensor([float(share) for _, share in self.dataset.data])
        owed = torch.zeros_like(shares)
        while True:
            owed += self.batch_size * shares / shares.sum()
            counts = [0] * len(owed)
            for _ in range(self.batch_size):
                counts[neediest := int(owed.argmax())] += 1
                owed[neediest] -= 1
            crops = [(*pool.crops(n, self.crop), sets) for (pool, sets), n in zip(self.pools, counts, strict=True) if n]
            images, labels = self.augment(
                torch.cat([images for images, _, _ in crops]), torch.cat([sets[at.int()] for _, at, sets in crops])
            )
            yield {"image": images, "label": labels}

    def _read(self, folder: Path) -> tuple[CropPool, torch.Tensor]:
        """The pool, whose labels are indices into the sets that occur: first the empty one, and then the lesions."""
        items = [item for file in sorted(folder.glob("*.pt")) for item in torch.load(file, mmap=True)]
        found = torch.stack([item[self.key].flatten().bincount(minlength=1 << MOST_CLASSES) for item in items])
        sets = [0, *(found.sum(0)[1:].nonzero().flatten() + 1).tolist()]
        sets.sort(key=lambda bits: bits & ~self.lesion_bits)
        index = torch.zeros(found.shape[1], dtype=torch.uint8)
        index[sets] = torch.arange(len(sets), dtype=torch.uint8)
        pool = CropPool(
            ((item["image"] / 255, index[item[self.key].int()]) for item in items),
            generator=self.generator,
            lesion_classes=sum(not bits & ~self.lesion_bits for bits in sets[1:]),
            lesion_share=self.lesion_share,
        )
        return pool, torch.tensor(sets, dtype=torch.int16, device=self.generator.device)
