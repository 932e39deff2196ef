"""How long a training lasts, in epochs, steps or minutes, and the learning rate along the way."""

import math
import time
from collections.abc import Callable, Mapping, Sized
from functools import partial
from typing import Any, Literal

import torch
import torch.distributed as dist
from ignite.engine import Engine, Events
from ignite.handlers import LRScheduler
from monai.engines import IterationEvents
from monai.optimizers import WarmupCosineSchedule
from torch.optim.lr_scheduler import LambdaLR
from tqdm import tqdm

from angus_oct.errors import InputError
from angus_oct.runtime.devices import rank

ROUNDS = 10  # validations and checkpoints in a run of given steps or minutes
POINTS = 1000  # the length of the rates' curves. A run in minutes does not know its steps, so all runs are scaled to it
DECAYS: dict[str, Callable] = {
    "cosine": partial(WarmupCosineSchedule, warmup_steps=POINTS // 20, t_total=POINTS, warmup_multiplier=0.04),
    "steps": partial(LambdaLR, lr_lambda=lambda point: 0.2 ** (5 * point // POINTS)),
    "none": partial(LambdaLR, lr_lambda=lambda point: 1.0),
}
CLOSING_SECONDS = 3  # kept free for writing the bundle
ENDLESS = 10**9


class Schedule:
    """A handler that ends the epochs and the run, sets the learning rate, and shows the progress.

    The trainer takes its `max_epochs` and `epoch_length` from here. Ignite's progress bar needs the number of steps,
    so it cannot show a run of given minutes.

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
        if decay not in DECAYS:
            raise InputError(f"decay is {', '.join(DECAYS)}, not '{decay}'")
        self.steps, self.minutes, self.rate = steps, minutes, LRScheduler(DECAYS[decay](optimizer))
        self.progress = self.minutes_used = 0.0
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

    def resume(self, trainer: Engine, saved: Mapping[str, Any]) -> None:
        """Go to a checkpoint's step. It may come from a run of another length. Format 1 has a share for the minutes."""
        state, minutes = trainer.state, self.minutes
        self.minutes_used = saved["minutes"] if "minutes" in saved else saved["progress"] * (minutes or 0)
        state.iteration = saved["iteration"]
        state.epoch = saved["epoch"] if minutes else state.iteration // self.epoch_length
        self.progress = self.minutes_used / minutes if minutes else state.iteration / self._total_steps(trainer)

    def _start(self) -> None:
        self.earlier_minutes = self.minutes_used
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
        self.rate.lr_scheduler.last_epoch = int(min(at, 1.0) * POINTS)
        self.rate(trainer)

    def _advance(self, trainer: Engine) -> None:
        if self.minutes:
            self.step_time = now = self._elapsed()
            self.first_step_time = self.first_step_time or now
            end = self.minutes * 60 * (1 - self.resumed_at) - self.validation_seconds - CLOSING_SECONDS
            available = end - self.first_step_time
            used = (now - self.first_step_time) / available if available > 0 else 1.0
            self.progress = self.resumed_at + (1 - self.resumed_at) * used
            self.minutes_used = min(self.progress, 1.0) * self.minutes
            # Slow validations come less often, so that most of the time goes into training.
            round_over = now - self.epoch_time >= max(self.minutes * 60 / ROUNDS, 5 * self.validation_seconds)
        else:
            self.progress, round_over = trainer.state.iteration / self._total_steps(trainer), False
            self.minutes_used = self.earlier_minutes + (time.monotonic() - self.started) / 60
        self.bar.update(min(self.progress, 1.0) - self.bar.n)
        if round_over or (self.progress >= 1 and trainer.state.iteration % self.epoch_length):
            trainer.terminate_epoch()

    def _finish_epoch(self, trainer: Any) -> None:
        self.validation_seconds = self._elapsed() - self.step_time
        self.bar.set_postfix(step=trainer.state.iteration, loss=f"{trainer.state.output[0]['loss'].item():.3f}")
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
