"""B-scans of mixed sizes, kept on the training device, from which batches of crops are cut."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

import torch
from torch.nn import functional as F

from angus_oct.datasets.masks import NOT_GRADED

CELL = 8  # pixels; crop centres are drawn on this grid
ANCHORS = 32  # candidate centres kept for each B-scan
LESION_BSCAN_REPEATS = 2
ANYWHERE = 0.2  # of the crops that aim at no lesion; a network that never saw the far vitreous finds cysts there


class CropPool:
    """Holds B-scans and their labels at two bytes a pixel.

    Args:
        stacks: pairs of images in [0, 1] and labels, each (B-scans, channel, lateral, axial). Labels have a channel for
            each output that is learnt, the lesions first.
        lesion_classes: labels 1 to this are lesions.
        lesion_share: in a B-scan with lesions, the share of crops that aim at one. The others aim at the graded
            retina. Above 0, such B-scans are also visited twice as often.
    """

    def __init__(
        self,
        stacks: Iterable[tuple[torch.Tensor, torch.Tensor]],
        *,
        generator: torch.Generator,
        lesion_classes: int = 0,
        lesion_share: float = 0.0,
    ) -> None:
        self.generator, self.device = generator, generator.device
        images, labels, sizes, anchors, with_lesion = [], [], [], [], []
        for stack in stacks:
            image, label = (tensor.to(self.device) for tensor in stack)
            images.append((image * 255).round_().to(torch.uint8).flatten())
            labels.append(label.to(torch.uint8).movedim(1, 0).flatten(1))
            sizes += [image.shape[2:]] * len(image)
            lesion = _cells(((label[:, :1] > 0) & (label[:, :1] <= lesion_classes)).float())
            graded = _cells((label != NOT_GRADED).any(1, keepdim=True).float())
            anchors.append(self._anchors(_cells(image), lesion, graded, lesion_share))
            with_lesion.append(lesion.flatten(1).any(1))
        self.images, self.labels, self.anchors = torch.cat(images), torch.cat(labels, 1), torch.cat(anchors)
        self.largest = tuple(map(max, zip(*sizes, strict=True)))
        self.sizes = torch.tensor(sizes, device=self.device)
        self.offsets = torch.tensor([0, *accumulate(map(math.prod, sizes))], device=self.device)
        repeats = torch.where(torch.cat(with_lesion) & (lesion_share > 0), LESION_BSCAN_REPEATS, 1)
        self.visits = torch.repeat_interleave(repeats)
        self.queue = self.visits[:0]

    def __len__(self) -> int:
        return len(self.sizes)

    def crops(self, count: int, size: Sequence[int]) -> tuple[torch.Tensor, torch.Tensor]:
        """Images and labels (count, channel, *size) from the next of the shuffled B-scans. Smaller ones are padded."""
        chosen = self._next(count)
        extent, limits = torch.tensor(size).to(self.device, non_blocking=True), self.sizes[chosen]
        anchor = self.anchors[chosen, torch.randint(ANCHORS, (count,), generator=self.generator, device=self.device)]
        shift = 0.25 + 0.5 * torch.rand(count, 2, generator=self.generator, device=self.device)
        corner = torch.minimum((anchor - extent * shift).long(), limits - extent).clamp_min(0)

        columns = (corner[:, :1] + torch.arange(size[0], device=self.device))[:, None, :, None]
        rows = (corner[:, 1:] + torch.arange(size[1], device=self.device))[:, None, None, :]
        width, depth = limits.T[..., None, None, None]
        inside = (columns < width) & (rows < depth)
        pixels = self.offsets[chosen, None, None, None] + columns.minimum(width - 1) * depth + rows.minimum(depth - 1)
        labels = torch.cat([channel.take(pixels) for channel in self.labels], 1)
        return self.images.take(pixels) * inside / 255, labels * inside

    def bscans_with(self, label: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Each whole B-scan that holds a label, with its labels, as (1, 1, lateral, axial)."""
        for (first, last), size in zip(pairwise(self.offsets.tolist()), self.sizes.tolist(), strict=True):
            if ((labels := self.labels[0, first:last]) == label).any():
                yield self.images[first:last].view(1, 1, *size) / 255, labels.view(1, 1, *size)

    def _next(self, count: int) -> torch.Tensor:
        while len(self.queue) < count:
            order = torch.randperm(len(self.visits), generator=self.generator, device=self.device)
            self.queue = torch.cat([self.queue, self.visits[order]])
        chosen, self.queue = self.queue[:count], self.queue[count:]
        return chosen

    def _anchors(
        self, brightness: torch.Tensor, lesion: torch.Tensor, graded: torch.Tensor, lesion_share: float
    ) -> torch.Tensor:
        retina = (brightness - brightness.mean(-1, keepdim=True)).clamp_min(1e-3).square()
        retina = F.normalize(retina, p=1, dim=-1) / retina.shape[1]  # dim columns count as much as bright ones
        retina = F.normalize((graded * ((1 - ANYWHERE) * retina + ANYWHERE / retina[0].numel())).flatten(1), p=1)
        weights = (1 - lesion_share) * retina + lesion_share * F.normalize(lesion.flatten(1), p=1)
        cells = torch.multinomial(weights + 1e-9, ANCHORS, replacement=True, generator=self.generator)
        return torch.stack([cells // lesion.shape[-1], cells % lesion.shape[-1]], -1) * CELL + CELL // 2


def _cells(bscans: torch.Tensor) -> torch.Tensor:
    return F.avg_pool2d(bscans, CELL, ceil_mode=True)[:, 0]
