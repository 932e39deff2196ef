"""Each class's Dice during a training, also of those that the validation patients do not show."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import torch
from torch import nn

from angus_oct.datasets.class_names import ANOMALY
from angus_oct.metrics.pooled_dice import PooledDice
from angus_oct.training.batches import BScanBatches, Pair
from angus_oct.training.rehearsal import label_bscans, stand_in
from angus_oct.training.start import Start
from angus_oct.training.verdict import SIMULATED, TRAINING, VALIDATION

ENOUGH_PIXELS = 1000  # about one cyst. The Dice of less says nothing
TRAINING_BSCANS = 8

Dice = dict[str, float | None]


class ClassScores:
    """Where validation holds too little of a class, other B-scans are pooled with it, so its false alarms still count.

    These are simulated ones if the `start` knows the class and the simulator has it, and else some of the training's.

    Args:
        metric: the validator's, of the lesions among the `labels`.
    """

    def __init__(
        self, *, validator: Any, metric: PooledDice, labels: Mapping[str, int], batches: Any, start: Start | None
    ) -> None:
        self.validator, self.metric, self.batches, self.start = validator, metric, batches, start
        self.labels = {name: label for name, label in labels.items() if name != ANOMALY}

    def validated(self, network: nn.Module) -> Dice:
        """Of the network that the validator has just run."""
        return self._with_stand_ins(network, self.metric.counts)

    def of(self, network: nn.Module) -> Dice:
        """Of any other, without the validator's handlers, whose curves are the training's own."""
        infer, device = self.validator.inferer, self.validator.state.device
        pairs = ((infer(batch["image"].to(device), network), batch["label"]) for batch in self.validator.data_loader)
        return self._with_stand_ins(network, self._count(pairs))

    @cached_property
    def bases(self) -> dict[str, str | None]:
        """What each class is scored on."""
        references = (batch["label"] for batch in self.validator.data_loader)
        held = sum(labels.as_subclass(torch.Tensor).flatten().bincount(minlength=256) for labels in references)
        return {name: self._basis(name, int(held[label])) for name, label in self.labels.items()}  # type: ignore[index]

    def _basis(self, name: str, pixels: int) -> str | None:
        if pixels >= ENOUGH_PIXELS:
            return VALIDATION
        if self.start and name not in self.start.new and (self._simulated[0][1] == self.labels[name]).any():
            return SIMULATED
        return TRAINING if self._trained_on(name) else VALIDATION if pixels else None

    @cached_property
    def _simulated(self) -> list[Pair]:
        return [stand_in(self.start)] if self.start else []

    @cached_property
    def _training(self) -> dict[str, list[Pair]]:
        return {name: self._trained_on(name) for name, basis in self.bases.items() if basis == TRAINING}

    def _trained_on(self, name: str) -> list[Pair]:
        if not isinstance(self.batches, BScanBatches):  # a loader of the user's own
            return []
        return list(islice(self.batches.pool.bscans_with(self.labels[name]), TRAINING_BSCANS))

    def _with_stand_ins(self, network: nn.Module, counts: torch.Tensor) -> Dice:
        def count(bscans: list[Pair]) -> torch.Tensor:
            infer = self.validator.inferer
            return self._count((label_bscans(images, network, infer), labels) for images, labels in bscans)

        simulated, dice = count(self._simulated if SIMULATED in self.bases.values() else []), {}
        for index, (name, basis) in enumerate(self.bases.items()):
            others = simulated if basis == SIMULATED else count(self._training.get(name, []))
            overlap, found, true = (counts + others)[index].tolist()
            dice[name] = 2 * overlap / (found + true) if true else None
        return dice

    def _count(self, pairs: Iterable[Pair]) -> torch.Tensor:
        metric = PooledDice(list(self.labels.values()))
        for found, true in pairs:
            metric.update(([found], [true]))
        return metric.counts
