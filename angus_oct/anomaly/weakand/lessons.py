"""What the student learns from: healthy B-scans with empty maps, and other B-scans with the teacher's maps."""

import itertools
import logging
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import torch
from monai.data import Dataset
from torch.nn import functional as F

from angus_oct.anomaly.weakand.detector import WeakAnD
from angus_oct.anomaly.weakand.disturb import disturb, glaze
from angus_oct.anomaly.weakand.threshold import Scored, ThresholdDetector, scored
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.inference.inferers import BScanInferer
from angus_oct.inference.predictions import predict_retina
from angus_oct.simulate import simulate_bscans
from angus_oct.simulate.bscans import rescan
from angus_oct.training.batches import BScanBatches, Pair, bscans_of
from angus_oct.training.crops import CropPool
from angus_oct.training.items import require_scans
from angus_oct.training.usable import read_all
from angus_transforms import RandOCTAugmentBatch, rescale_bscans
from angus_transforms._bscans import spread

# B-scans of each kind, as shares of `bscans`.
FITTED_ON, DISTURBED, SIMULATED_DISEASED, SIMULATED_HEALTHY, SIMULATED_DISCS = 0.25, 0.4, 0.4, 0.8, 1.2
REACH = 4  # pixels by which a map is widened: doubt sits on the layers that a lesion lifts, and misses its base
SIZE, DISC_SIZE = (512, 496), (320, 448)
DISC_SIDES = 1 / 7  # of the width; the optic disc may lie there, and the teacher marks it
STRAIN: dict[str, Any] = {"rotation": 20, "translation": 0.0, "lateral_scale": (0.7, 1.6), "axial_scale": (0.7, 1.45)}
FALSE_ALARM, SUSPECTED_FROM = 2, 0.2  # a label that draws crops, and is learned as 0; the score that earns it
SIMULATED_AT_ONCE, FIRST_SEED = 8, 2_000_000

logger = logging.getLogger(__name__)


class Lessons(BScanBatches):
    """Crops and their 0/1 maps. No lesion's mask is read, nor any of the simulator's.

    Each real B-scan comes three times with one map: as it is, in the look of other vendors, and tilted and zoomed.

    Args:
        dataset: preprocessed healthy scans. Copies of them are disturbed, so that their look alone never means healthy;
            the gaps made in those are marked too.
        unlabelled: preprocessed scans of any eyes.
        student: crops of healthy scans aim at its false alarms.
        teacher: its threshold is fitted here, so that it marks `teacher_share` of the healthy pixels.
        inferer: one that keeps `predict_score`.
        bscans: about how many B-scans each of the two datasets gives.
    """

    def __init__(
        self,
        dataset: Dataset,
        *,
        unlabelled: Dataset,
        student: ThresholdDetector,
        teacher: WeakAnD,
        teacher_share: float,
        inferer: BScanInferer,
        bscans: int,
        **batches: Any,
    ) -> None:
        super().__init__(dataset, lesion_classes=FALSE_ALARM, **batches)
        self.unlabelled, self.teacher, self.teacher_share = unlabelled, teacher, teacher_share
        self.student, self.inferer, self.bscans = student, inferer, bscans
        self.finder = BScanInferer(predict=predict_retina, multiple=inferer.multiple)
        seed = self.generator.initial_seed()
        self.seeds = itertools.count(FIRST_SEED + seed * 10_000)
        self.strain = RandOCTAugmentBatch(**STRAIN, speckle=0.0, noise=0.0, seed=seed)

    @cached_property
    def healthy(self) -> list[torch.Tensor]:
        require_scans(self.dataset)
        return self._read(self.dataset)

    @cached_property
    def pool(self) -> CropPool:
        return self.make_pool(self._pairs())

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        for batch in super().__iter__():
            yield batch | {"label": batch["label"].masked_fill(batch["label"] == FALSE_ALARM, 0)}

    def healthy_scores(self, network: ThresholdDetector) -> Iterator[Scored]:
        """For `network.fit`. Nothing is computed before that asks."""
        for bscan in self.healthy:
            yield scored(network, self.inferer, bscan)

    def _pairs(self) -> Iterator[Pair]:
        others = self._read(self.unlabelled)
        logger.info("Making the teacher's maps")
        sample = self._healthy(min(self._count(FITTED_ON), len(self.healthy)))
        scores = [scored(self.teacher, self.inferer, bscan) for bscan in sample]
        self.teacher.fit(healthy=scores, healthy_share=self.teacher_share)
        logger.info("The teacher's threshold is %.3f", self.teacher.threshold)

        for bscan in self._healthy(self.bscans):
            yield from (self._empty(look) for look, _ in self._looks(bscan, torch.zeros_like(bscan, dtype=torch.uint8)))
        disturbed = map(self._disturbed, self._healthy(self._count(DISTURBED)))
        for pair in itertools.chain(map(self._taught, others), disturbed):
            yield from self._looks(*pair)
        yield from map(self._taught, self._simulated(SIMULATED_DISEASED, size=SIZE))
        yield from map(self._empty, self._simulated(SIMULATED_HEALTHY, size=SIZE, healthy=True))
        yield from map(self._empty, self._simulated(SIMULATED_DISCS, size=DISC_SIZE, healthy=True, through_disc=True))

    def _looks(self, bscan: torch.Tensor, marked: torch.Tensor) -> Iterator[Pair]:
        seed = next(self.seeds)
        speckled = rescan(glaze(bscan, *self._edges(bscan), self.generator), seed=seed)
        yield from ((bscan, marked), (speckled, marked))
        yield self.strain(speckled if seed % 3 else bscan, marked)

    def _read(self, dataset: Dataset) -> list[torch.Tensor]:
        """Single B-scans, evenly spread over the scans and within each."""
        each = math.ceil(self.bscans / max(1, len(dataset)))
        stacks = (spread(bscans_of(item["image"]), each) for item in read_all(dataset))
        bscans = [bscan.to(self.generator.device, copy=True) for stack in stacks for bscan in stack.split(1)]
        return _evenly(bscans, min(self.bscans, len(bscans)))

    def _count(self, share: float) -> int:
        return math.ceil(share * self.bscans)

    def _healthy(self, count: int) -> list[torch.Tensor]:
        return _evenly(self.healthy, count)

    def _empty(self, bscans: torch.Tensor) -> Pair:
        return bscans, FALSE_ALARM * (scored(self.student, self.inferer, bscans)[0] > SUSPECTED_FROM).byte()

    def _taught(self, bscans: torch.Tensor) -> Pair:
        marked = _widened(self.teacher.mark(*scored(self.teacher, self.inferer, bscans), self.teacher.threshold)).byte()
        side = round(DISC_SIDES * bscans.shape[2])
        for columns in (marked[:, :, :side], marked[:, :, -side:]):
            columns.mul_(NOT_GRADED)
        return bscans, marked

    def _edges(self, bscan: torch.Tensor) -> Pair:
        retina = self.finder(bscan[..., None], self.teacher.retina)[:, 0, ..., 0]
        top = retina.argmax(-1).float()
        return top, top + retina.sum(-1)

    def _disturbed(self, bscan: torch.Tensor) -> Pair:
        bscan, gaps = disturb(bscan, *self._edges(bscan), self.generator)
        return bscan, self._taught(bscan)[1].masked_fill_(_widened(gaps), 1)

    def _simulated(self, share: float, **kind: Any) -> Iterator[torch.Tensor]:
        total = self._count(share)
        for first in range(0, total, SIMULATED_AT_ONCE):
            count = min(SIMULATED_AT_ONCE, total - first)
            eyes = simulate_bscans(count, seed=next(self.seeds), device=self.generator.device, **kind)
            yield rescale_bscans(eyes.image)


def _evenly(bscans: list[torch.Tensor], count: int) -> list[torch.Tensor]:
    """So many of them, with repeats if need be."""
    return [bscans[index * len(bscans) // count] for index in range(count)]


def _widened(masks: torch.Tensor) -> torch.Tensor:
    masks = F.pad(masks, [REACH] * 4)
    return masks.unfold(-2, 2 * REACH + 1, 1).any(-1).unfold(-1, 2 * REACH + 1, 1).any(-1)
