"""The time of a training step: in a bundle's own trainer, and in the network alone."""

import statistics
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Engine, Events

from angus_oct.pipeline.bundles import find_bundle, open_workflow
from angus_oct.runtime.devices import mixed_precision
from benchmarks.timing import Figure, clock

ROUND = 10  # steps


def load_trainer(output_dir: Path, *overlays: str, **settings: Any) -> Any:
    """The segmenter's trainer as `train.json` builds it, for a run too long to reach its first validation."""
    settings = {"output_dir": output_dir, "from_scratch": True, "baseline": True, "steps": 10**6, **settings}
    with open_workflow(find_bundle("angus"), ["train", *overlays], settings) as workflow:
        return workflow.parser.get_parsed_content("train#trainer")


def alternate(
    trainer: Engine, rounds: int, steps: int = ROUND, other_step: Callable[[], None] = lambda: None
) -> tuple[Figure, Figure]:
    """The trainer's step with everything in it, and another step, each from its median round after a first one.

    They take turns, so that a machine whose speed drifts slows both alike.
    """
    times = []

    def take_turn() -> None:
        times.append(clock())
        for _ in range(steps):
            other_step()
        times.append(clock())
        if len(times) > 2 * rounds:
            trainer.terminate(True)

    trainer.add_event_handler(Events.ITERATION_COMPLETED(every=steps), take_turn)
    trainer.run()
    spans = [(end - start) / steps for start, end in pairwise(times[1:])]
    return Figure(statistics.median(spans[::2])), Figure(statistics.median(spans[1::2]))


def beside_bare(trainer: Any, rounds: int, steps: int = ROUND) -> tuple[Figure, Figure]:
    """A whole step, and the network's forward and backward passes on a ready batch in the same precision and layout."""
    images = next(iter(trainer.data_loader))["image"].contiguous(memory_format=torch.channels_last)

    def bare_step() -> None:
        trainer.network.zero_grad()
        with mixed_precision(images.device):
            logits = trainer.network(images)
        logits.backward(logits.detach())

    return alternate(trainer, rounds, steps, bare_step)
