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
from angus_oct.inference.weights import read_weights
from angus_oct.runtime.bundle_files import read_training_record
from angus_oct.runtime.devices import rank, wait_for_processes
from angus_oct.training.bundle_writer import BundleWriter, has_begun
from angus_oct.training.schedule import Schedule
from angus_oct.training.selection import Selection
from angus_oct.training.verdict import tell

FORMAT_VERSION = 2

logger = logging.getLogger(__name__)


class Checkpoints:
    """A handler that saves the training's state after each epoch. Attach it after the validation.

    Args:
        selection: chooses the weights to keep. By default the `validator`'s key metric does, or else they are the last.
    """

    def __init__(
        self,
        *,
        network: nn.Module,
        bundle: BundleWriter,
        schedule: Schedule,
        validator: Any = None,
        selection: Selection | None = None,
    ) -> None:
        self.network, self.bundle, self.schedule = network, bundle, schedule
        self.selection = selection or Selection(network=network, validator=validator)
        self.validator = self.selection.validator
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
        position = {"epoch": state.epoch, "iteration": state.iteration, "minutes": self.schedule.minutes_used}
        chosen = {"best": self.selection.best, "validation": self.selection.history}
        return {"format_version": FORMAT_VERSION, **position, **chosen}

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        self.schedule.resume(self.trainer, saved)
        self.trainer.data_loader.skip_to(saved["iteration"])
        self.selection.best, self.selection.history = saved["best"], saved["validation"]

    def _resume(self, trainer: Engine) -> None:
        try:
            if rank() == 0:
                self.bundle.lock.acquire()
        except Timeout as error:
            raise InputError(f"another training is writing to {self.bundle.folder}") from error
        self.saved = {"network": self.network, "optimizer": self.trainer.optimizer, "run": self}
        resumes = not self.bundle.is_finished() and trainer.state.epoch == 0 and has_begun(self.bundle.folder)
        if resumes and self.bundle.checkpoint.exists():
            saved = torch.load(self.bundle.checkpoint, map_location="cpu", weights_only=True)
            Checkpoint.load_objects(self.saved, {"run": saved} | saved)  # format 1 has the run's state at the top
        elif resumes:
            self._reopen()
        wait_for_processes()
        if rank() == 0:
            self.bundle.begin()
        if resumes:
            logger.info("Resuming at step %d", trainer.state.iteration)
            self._write_checkpoint()
        self.selection.begin()

    def _reopen(self) -> None:
        """A finished training goes on from the step whose weights it kept."""
        record, weights = read_training_record(self.bundle.folder), read_weights(self.bundle.folder)
        best = {"score": math.nan, **record["selected"], "weights": weights}
        history = [entry for entry in record["validation"] if entry["step"] <= best["step"]]
        position = {"epoch": len(history), "iteration": best["step"], "minutes": best["minutes"]}
        self.network.load_state_dict(weights)
        self.load_state_dict(position | {"best": best, "validation": history})

    def _save(self, trainer: Engine) -> None:
        state, is_last = trainer.state, self.schedule.progress >= 1
        self.guard(trainer)
        if trainer.should_terminate:  # it would pass for a training that has finished
            raise InputError(f"the loss was no number by step {state.iteration}; lower the learning_rate")
        if self.validator and is_last and self.validator.state.epoch != state.epoch:
            self.validator.run(state.epoch)
        if not self.validator or self.validator.state.epoch == state.epoch:
            self.selection.consider({"step": state.iteration, "minutes": self.schedule.minutes_used})
        if not is_last:
            self._write_checkpoint()

    def _write_checkpoint(self) -> None:
        # A new handler each time, because a used one deletes its last file before it writes the next.
        disk = DiskSaver(self.bundle.folder, require_empty=False)
        Checkpoint(self.saved, disk, filename_pattern=self.bundle.checkpoint.name)(self.trainer)

    def _finish(self, trainer: Engine) -> None:
        length = {
            "steps": trainer.state.iteration,
            "epochs": trainer.state.epoch,
            "minutes": self.schedule.minutes_used,
        }
        outcome = length | {"timed": bool(self.schedule.minutes)} | self.selection.outcome()
        self.bundle.write(self.selection.best["weights"], **outcome)
        self.bundle.lock.release()
        tell(outcome)
