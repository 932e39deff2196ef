"""Which weights a training ends with."""

import copy
import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from torch import nn

from angus_oct.metrics.pooled_dice import PooledDice
from angus_oct.runtime.devices import merged, rank
from angus_oct.training.class_scores import ClassScores, Dice
from angus_oct.training.start import Start
from angus_oct.training.verdict import VALIDATION

NOT_LEARNED_BELOW = 0.1
# A reviewer who accepts a class leaves the model's own outlines, which any other weights must miss a little.
ACCEPTED_FROM, ACCEPTED_FLOOR = 0.9, 0.8

Entry = dict[str, Any]


class Selection:
    """Keeps the weights with the validator's best key metric, or without one the last.

    A fine-tuning has its `start` as step 0. Other weights replace it only with a better mean Dice and no class that is
    worse. Where one is, the weights halfway back to the start are tried as well.

    Args:
        metrics: the validator's. Classes are scored if one is a `PooledDice` of the lesions among the `labels`.
        batches: the training's.
        tolerance: the Dice that a class may lose.
        reviewed: whether the labels began as a model's own.
    """

    def __init__(
        self,
        *,
        network: nn.Module,
        validator: Any = None,
        metrics: Mapping[str, Any] | None = None,
        labels: Mapping[str, int] | None = None,
        batches: Any = None,
        start: Start | None = None,
        tolerance: float = 0.0,
        reviewed: bool = False,
    ) -> None:
        self.network, self.validator, self.tolerance, self.reviewed = network, validator, tolerance, reviewed
        self.best: Entry = {"score": -math.inf}
        self.history: list[Entry] = []
        self.scores, self.start = None, None
        for metric in (metrics or {}).values():
            if labels and isinstance(metric, PooledDice) and metric.labels == _lesions(labels):
                self.scores = ClassScores(
                    validator=validator, metric=metric, labels=labels, batches=batches, start=start
                )
                self.start, self.halfway = start, start and copy.deepcopy(start.network)

    def begin(self) -> None:
        if self.scores and self.start and not self.history:
            self._enter(self.start.network, {"step": 0, "minutes": 0.0}, self.scores.of(self.start.network))

    def consider(self, position: Entry) -> None:
        """Judge the network as it stands, after its validation. `position` has the step and the minutes."""
        state = self.validator and self.validator.state
        entry = position | {"score": float(state.metrics[state.key_metric_name]) if state else math.nan}
        dice = self.scores.validated(self.network) if self.scores else None
        if self._enter(self.network, entry, dice) and self.scores and self.start and self.halfway:
            ends = self.start.network.state_dict(), self.network.state_dict()
            self.halfway.load_state_dict({key: (ends[0][key] + ends[1][key]) / 2 for key in ends[0]})
            self._enter(self.halfway, position | {"halfway": True}, self.scores.of(self.halfway))

    def outcome(self) -> dict[str, Any]:
        """For the training's record."""
        selected = {key: value for key, value in self.best.items() if key != "weights" and not _is_nan(value)}
        scored = [entry for entry in self.history if not _is_nan(entry["score"])]
        outcome = {"selected_step": self.best["step"], "selected": selected, "validation": scored}
        if not self.scores or "dice" not in self.best:
            return outcome
        before = self.history[0]["dice"] if self.start else {}
        classes = {
            name: {"dice": dice, "at_start": before.get(name), "scored_on": self.scores.bases[name]}
            for name, dice in self.best["dice"].items()
        }
        unknown = self.start.new if self.start else classes
        failed = [
            name
            for name, dice in self.best["dice"].items()
            if (name in unknown if dice is None else dice < NOT_LEARNED_BELOW)
        ]
        return outcome | {"classes": classes, "not_learned": failed}

    def _enter(self, network: nn.Module, entry: Entry, dice: Dice | None) -> list[str]:
        """Gives the classes that are worse than at the start. All processes follow the first one's scores."""
        if dice is not None:
            entry = entry | {"dice": merged({rank(): dice})[0]}
        if self.start:
            before = (self.history[0] if self.history else entry)["dice"]
            entry |= {"score": self._mean(entry["dice"], before), "worse": self._worse(entry["dice"], before)}
            is_best = entry["score"] > self.best["score"] and not entry["worse"]
        else:
            is_best = entry["score"] >= self.best["score"]
        if self.validator:
            self.history.append(entry)
        if is_best or math.isnan(entry["score"]):
            weights = {key: tensor.to("cpu", copy=True) for key, tensor in network.state_dict().items()}
            self.best = entry | {"weights": weights}
        return entry.get("worse", [])

    def _mean(self, dice: Dice, before: Dice) -> float:
        """Of the classes that the user's scans can lift. The others only must not get worse."""
        assert self.scores and self.start
        scored = {name: value for name, value in dice.items() if value is not None}
        validated = [name for name in scored if self.scores.bases[name] == VALIDATION]
        aims = {name for name in validated if not self._is_accepted(name, before)} | (scored.keys() & self.start.new)
        return fmean(scored[name] for name in aims or scored) if scored else math.nan

    def _worse(self, dice: Dice, before: Dice) -> list[str]:
        floors = {name: ACCEPTED_FLOOR if self._is_accepted(name, before) else before[name] or 0 for name in dice}
        return [name for name, value in dice.items() if (value or 0) < floors[name] - self.tolerance]

    def _is_accepted(self, name: str, before: Dice) -> bool:
        assert self.scores
        return self.reviewed and self.scores.bases[name] == VALIDATION and (before[name] or 0) >= ACCEPTED_FROM


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _lesions(labels: Mapping[str, int]) -> list[int]:
    return [label for name, label in labels.items() if name != "anomaly"]
