"""How long a training lasts, in epochs, steps or minutes, and the learning rate along the way."""

import logging
import math
import time
from collections.abc import Sized
from typing import Any, Literal

import torch
import torch.distributed as dist
from ignite.engine import Engine, Events
from monai.engines import IterationEvents
from tqdm import tqdm

from angus_oct.errors import InputError
from angus_oct.runtime.devices import rank

ROUNDS = 10  # validations and checkpoints in a run of given steps or minutes
WARM_UP = 0.05  # of the run
CLOSING_SECONDS = 3  # kept free for writing the bundle
ENDLESS = 10**9

logger = logging.getLogger(__name__)


class Schedule:
    """A handler that ends the epochs and the run, sets the learning rate, and shows the progress.

    The trainer takes its `max_epochs` and `epoch_length` from here.

    Args:
        epochs: the length of the run, unless `steps` or `minutes` is given.
        epoch_steps: `None` for one pass over `batches`.
        minutes: reading and validation included.
        started: when on `time.monotonic` the minutes began; by default now.
        decay: "cosine" after a short warm-up; "steps" multiplies by 0.2 after each fifth of the run.
    """

    def __init__(
        self,
        *,
        optimizer: torch.optim.Optimizer,
        epochs: int,
        epoch_steps: int | None = None,
        batches: Sized = (),
        steps: int | None = None,
        minutes: float | None = None,
        started: float | None = None,
        decay: Literal["cosine", "steps", "none"] = "cosine",
    ) -> None:
        for name, value in {"epochs": epochs, "steps": steps, "minutes": minutes}.items():
            if value is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}")
        if steps and minutes:
            raise InputError("give steps or minutes, not both")
        self.started = started or time.monotonic()
        self.steps, self.minutes, self.decay = steps, minutes, decay
        self.optimizer, self.peak_rates = optimizer, [group["lr"] for group in optimizer.param_groups]
        self.progress = 0.0
        if minutes:
            self.max_epochs, self.epoch_length = ENDLESS, ENDLESS
        elif steps:
            self.epoch_length = math.ceil(steps / ROUNDS)
            self.max_epochs = math.ceil(steps / self.epoch_length)
        else:
            self.max_epochs, self.epoch_length = epochs, epoch_steps or len(batches)

    def attach(self, trainer: Engine) -> None:
        """Attach after the handlers that resume and validate."""
        trainer.add_event_handler(Events.STARTED, self._start)
        trainer.add_event_handler(Events.EPOCH_STARTED, self._start_epoch)
        trainer.add_event_handler(Events.ITERATION_STARTED, self._set_rate)
        trainer.add_event_handler(IterationEvents.MODEL_COMPLETED, _list_output)
        trainer.add_event_handler(Events.ITERATION_COMPLETED, self._advance)
        trainer.add_event_handler(Events.EPOCH_COMPLETED, self._finish_epoch)
        trainer.add_event_handler(Events.COMPLETED, lambda: self.bar.close())

    def _start(self) -> None:
        self.resumed_at = self.progress if self.progress < 1 else 0.0
        self.progress = self.resumed_at
        self.first_step_time: float | None = None
        self.validation_seconds = 0.0
        layout = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self.bar = tqdm(total=1.0, initial=self.progress, bar_format=layout, disable=True if rank() else None)

    def _start_epoch(self) -> None:
        self.epoch_time = self.step_time = self._elapsed()

    def _set_rate(self, trainer: Engine) -> None:
        at = self.progress if self.minutes else (trainer.state.iteration - 0.5) / self._total_steps(trainer)
        factor = {
            "cosine": min(1.0, 0.04 + at / WARM_UP) * (1 + math.cos(math.pi * min(at, 1.0))) / 2,
            "steps": 0.2 ** math.floor(5 * at),
            "none": 1.0,
        }[self.decay]
        for group, peak in zip(self.optimizer.param_groups, self.peak_rates, strict=True):
            group["lr"] = peak * factor

    def _advance(self, trainer: Engine) -> None:
        if self.minutes:
            self.step_time = now = self._elapsed()
            self.first_step_time = self.first_step_time or now
            end = self.minutes * 60 * (1 - self.resumed_at) - self.validation_seconds - CLOSING_SECONDS
            available = end - self.first_step_time
            if available <= 0 and trainer.state.iteration == 1:
                logger.warning("The minutes were used up before training began, so it stops after one step.")
            used = (now - self.first_step_time) / available if available > 0 else 1.0
            self.progress = self.resumed_at + (1 - self.resumed_at) * used
            # Slow validations come less often, so that most of the time goes into training.
            round_over = now - self.epoch_time >= max(self.minutes * 60 / ROUNDS, 5 * self.validation_seconds)
        else:
            self.progress, round_over = trainer.state.iteration / self._total_steps(trainer), False
        self.bar.update(min(self.progress, 1.0) - self.bar.n)
        if round_over or (self.progress >= 1 and trainer.state.iteration % self.epoch_length):
            trainer.terminate_epoch()

    def _finish_epoch(self, trainer: Any) -> None:
        self.validation_seconds = self._elapsed() - self.step_time
        loss = float(trainer.state.output[0]["loss"].detach())
        if not math.isfinite(loss):
            raise InputError(f"the loss became {loss} by step {trainer.state.iteration}; lower the learning_rate")
        self.bar.set_postfix(step=trainer.state.iteration, loss=f"{loss:.3f}")
        if self.minutes and self.progress >= 1:
            trainer.terminate()

    def _total_steps(self, trainer: Engine) -> int:
        # Federated learning raises the trainer's max_epochs with each round.
        epochs = trainer.state.max_epochs or self.max_epochs
        return self.steps if self.steps and epochs == self.max_epochs else epochs * self.epoch_length

    def _elapsed(self) -> float:
        """Seconds on the first process's clock, so that all processes stop at the same step."""
        seconds = torch.tensor(time.monotonic() - self.started)
        if dist.is_initialized():
            dist.broadcast(seconds, 0)
        return float(seconds)


def _list_output(trainer: Any) -> None:
    """MONAI's handlers, such as MLflow's, find the loss only in a list. Decollating would wait for the GPU."""
    trainer.state.output = [trainer.state.output]
