"""Keeps a training safe: it resumes after an interruption, and ends as a bundle with the best weights."""

import logging
import math
from collections.abc import Mapping
from typing import Any

import torch
from filelock import Timeout
from ignite.engine import Engine, Events
from ignite.handlers import Checkpoint, DiskSaver, TerminateOnNan
from torch import nn

from angus_oct.errors import InputError
from angus_oct.runtime.devices import rank
from angus_oct.training.bundle_writer import BundleWriter
from angus_oct.training.schedule import Schedule

FORMAT_VERSION = 2

logger = logging.getLogger(__name__)


class Checkpoints:
    """A handler that saves the training's state after each epoch. Attach it after the validation.

    Args:
        validator: its key metric selects the weights. Without one, the last weights are kept.
    """

    def __init__(self, *, network: nn.Module, bundle: BundleWriter, schedule: Schedule, validator: Any = None) -> None:
        self.network, self.bundle, self.schedule, self.validator = network, bundle, schedule, validator
        self.best: dict[str, Any] = {"score": -math.inf}
        self.validation: list[dict[str, float]] = []
        self.guard = TerminateOnNan(lambda output: output[0]["loss"].item())

    def attach(self, trainer: Engine) -> None:
        self.trainer: Any = trainer
        trainer.add_event_handler(Events.STARTED, self._resume)
        trainer.add_event_handler(Events.EPOCH_COMPLETED, self._save)
        if rank() == 0:
            trainer.add_event_handler(Events.COMPLETED, self._finish)

    def state_dict(self) -> dict[str, Any]:
        """The trainer's own has no epoch, which does not follow from the iteration in a run of given minutes."""
        state = self.trainer.state
        position = {"epoch": state.epoch, "iteration": state.iteration, "progress": self.schedule.progress}
        return {"format_version": FORMAT_VERSION, **position, "best": self.best, "validation": self.validation}

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        self.trainer.state.epoch, self.trainer.state.iteration = saved["epoch"], saved["iteration"]
        self.trainer.data_loader.skip_to(saved["iteration"])
        self.best, self.validation, self.schedule.progress = saved["best"], saved["validation"], saved["progress"]

    def _resume(self, trainer: Engine) -> None:
        try:
            if rank() == 0:
                self.bundle.lock.acquire()
        except Timeout as error:
            raise InputError(f"another training is writing to {self.bundle.folder}") from error
        self.bundle.is_finished()
        self.saved = {"network": self.network, "optimizer": self.trainer.optimizer, "run": self}
        if trainer.state.epoch == 0 and self.bundle.checkpoint.exists():
            saved = torch.load(self.bundle.checkpoint, map_location="cpu", weights_only=True)
            Checkpoint.load_objects(self.saved, {"run": saved} | saved)  # format 1 has the run's state at the top
            logger.info("Resuming at step %d", trainer.state.iteration)
        if rank() == 0:
            self.bundle.begin()

    def _save(self, trainer: Engine) -> None:
        step, score = trainer.state.iteration, math.nan
        self.guard(trainer)
        if trainer.should_terminate:  # it would pass for a training that has finished
            raise InputError(f"the loss was no number by step {step}; lower the learning_rate")
        validated = self.validator and self.validator.state.epoch == trainer.state.epoch
        if validated:
            score = float(self.validator.state.metrics[self.validator.state.key_metric_name])
            self.validation.append({"step": step, "score": score})
        if (math.isnan(score) and (validated or not self.validation)) or score >= self.best["score"]:
            weights = {key: tensor.to("cpu", copy=True) for key, tensor in self.network.state_dict().items()}
            self.best = {"score": -math.inf if math.isnan(score) else score, "step": step, "weights": weights}
        if self.schedule.progress < 1:
            # A new handler each time, because a used one deletes its last file before it writes the next.
            disk = DiskSaver(self.bundle.folder, require_empty=False)
            Checkpoint(self.saved, disk, filename_pattern=self.bundle.checkpoint.name)(trainer)

    def _finish(self, trainer: Engine) -> None:
        scores = [entry for entry in self.validation if not math.isnan(entry["score"])]
        steps = trainer.state.iteration
        self.bundle.write(self.best["weights"], steps=steps, selected_step=self.best["step"], validation=scores)
        self.bundle.lock.release()
        if scores:
            logger.info("Best validation score %.3f, at step %d of %d", self.best["score"], self.best["step"], steps)
