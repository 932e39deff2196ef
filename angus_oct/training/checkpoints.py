"""Keeps a training safe: it resumes after an interruption, and ends as a bundle with the best weights."""

import logging
import math
from typing import Any

import torch
from filelock import Timeout
from ignite.engine import Engine, Events
from torch import nn

from angus_oct.errors import InputError
from angus_oct.runtime.devices import rank
from angus_oct.training.bundle_writer import FORMAT_VERSION, BundleWriter, save_tensors
from angus_oct.training.schedule import Schedule

CHECKPOINT = "checkpoint.pt"

logger = logging.getLogger(__name__)


class Checkpoints:
    """A handler that saves the training's state after each epoch. Attach it after the validation.

    Args:
        validator: its key metric selects the weights. Without one, the last weights are kept.
    """

    def __init__(self, *, network: nn.Module, bundle: BundleWriter, schedule: Schedule, validator: Any = None) -> None:
        self.network, self.bundle, self.schedule, self.validator = network, bundle, schedule, validator
        self.path = bundle.folder / CHECKPOINT
        self.best: dict[str, Any] = {"score": -math.inf}
        self.validation: list[dict[str, float]] = []

    def attach(self, trainer: Engine) -> None:
        trainer.add_event_handler(Events.STARTED, self._resume)
        if rank() == 0:
            trainer.add_event_handler(Events.EPOCH_COMPLETED, self._save)
            trainer.add_event_handler(Events.COMPLETED, self._finish)

    def _resume(self, trainer: Any) -> None:
        if rank() == 0:
            try:
                self.bundle.lock.acquire()
            except Timeout as error:
                raise InputError(f"another training is writing to {self.bundle.folder}") from error
        self.bundle.is_finished()
        if trainer.state.epoch > 0 or not self.path.exists():
            return
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        self.bundle.check_same(saved["settings"])
        self.network.load_state_dict(saved["network"])
        trainer.optimizer.load_state_dict(saved["optimizer"])
        trainer.state.epoch, trainer.state.iteration = saved["epoch"], saved["iteration"]
        trainer.data_loader.skip_to(saved["iteration"])
        self.best, self.validation, self.schedule.progress = saved["best"], saved["validation"], saved["progress"]
        logger.info("Resuming at step %d", saved["iteration"])

    def _save(self, trainer: Any) -> None:
        step, score = trainer.state.iteration, math.nan
        if self.validator:
            score = float(self.validator.state.metrics[self.validator.state.key_metric_name])
            self.validation.append({"step": step, "score": score})
        if math.isnan(score) or score >= self.best["score"]:
            weights = {key: tensor.to("cpu", copy=True) for key, tensor in self.network.state_dict().items()}
            self.best = {"score": score, "step": step, "weights": weights}
        if self.schedule.progress < 1:
            state = {
                "format_version": FORMAT_VERSION,
                "settings": self.bundle.settings,
                "network": self.network.state_dict(),
                "optimizer": trainer.optimizer.state_dict(),
                "epoch": trainer.state.epoch,
                "iteration": step,
                "progress": self.schedule.progress,
                "best": self.best,
                "validation": self.validation,
            }
            save_tensors(self.path, state)

    def _finish(self, trainer: Engine) -> None:
        scores = [entry for entry in self.validation if not math.isnan(entry["score"])]
        steps = trainer.state.iteration
        self.bundle.write(self.best["weights"], steps=steps, selected_step=self.best["step"], validation=scores)
        self.path.unlink(missing_ok=True)
        self.bundle.lock.release()
        if scores:
            logger.info("Best validation score %.3f, at step %d of %d", self.best["score"], self.best["step"], steps)
