"""The time of a training step: in a bundle's own trainer, and in the network alone."""

from pathlib import Path
from typing import Any

import torch
from ignite.engine import Engine, Events

from angus_oct.engine.devices import mixed_precision
from angus_oct.pipeline.bundles import find_bundle, open_workflow
from benchmarks.timing import Figure, clock, time_call

WARM_UP = 3  # steps


def load_trainer(output_dir: Path, *overlays: str, **settings: Any) -> Any:
    """The segmenter's trainer as `train.json` builds it, for a run too long to reach its first validation."""
    settings = {"output_dir": output_dir, "from_scratch": True, "baseline": True, "steps": 10**6, **settings}
    with open_workflow(find_bundle("angus"), ["train", *overlays], settings) as workflow:
        return workflow.parser.get_parsed_content("train#trainer")


def trainer_step(trainer: Engine, steps: int) -> Figure:
    """The mean step with everything in it: data, augmentation, loss, optimiser and handlers."""
    times = []
    trainer.add_event_handler(
        Events.ITERATION_COMPLETED(once=[WARM_UP, WARM_UP + steps]), lambda: times.append(clock())
    )
    trainer.add_event_handler(Events.ITERATION_COMPLETED(once=WARM_UP + steps), lambda: trainer.terminate(True))
    trainer.run()
    return Figure((times[1] - times[0]) / steps)


def bare_step(trainer: Any, steps: int) -> Figure:
    """The same network's forward and backward passes on a ready batch, in the same precision and layout."""
    images = next(iter(trainer.data_loader))["image"].contiguous(memory_format=torch.channels_last)

    def passes(count: int) -> None:
        for _ in range(count):
            trainer.network.zero_grad()
            with mixed_precision(images.device, enabled=trainer.inferer.bfloat16):
                logits = trainer.network(images)
            logits.backward(logits.detach())

    passes(WARM_UP)
    return time_call(lambda: passes(steps), repeats=1, warm_up=0, factor=1 / steps)
