"""One training with its evaluations, and the processes that run many."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from angus_oct.errors import InputError
from angus_oct.inference.weights import WEIGHTS
from angus_oct.metrics.tables import METRICS
from angus_oct.pipeline.bundles import train_bundle
from angus_oct.pipeline.evaluate import evaluate_bundle
from angus_oct.runtime.bundle_files import read_training_record

TEST, EXTERNAL = "test", "external"
TEST_IDS = ("dataset_dir", "classes", "anomaly_dir", "fold", "spacing", "device")


@dataclass(frozen=True, kw_only=True)
class Training:
    """Leaves a run in `folder`, with its scores on its test patients in `test/` and on an external set in `external/`.

    Attributes:
        settings: ids of the `angus` bundle's `train.json`.
        external: ids of its `evaluate.json`.
    """

    folder: Path
    preset: str
    settings: dict[str, Any]
    external: dict[str, Any] | None = None

    def run(self) -> None:
        """Do whatever is left to do. A finished training with other settings or scans is an error."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "log.txt").open("a") as log, redirect_stdout(log), redirect_stderr(log):
            try:
                self._refuse_to_continue()
                bundle = train_bundle("angus", self.folder / "angus", preset=self.preset, settings=self.settings)
                metrics = self.folder / TEST / METRICS
                if not metrics.exists() or metrics.stat().st_mtime < (bundle / WEIGHTS).stat().st_mtime:
                    evaluate_bundle(bundle, self.folder / TEST, {key: self.settings[key] for key in TEST_IDS})
                if self.external:
                    evaluate_bundle(bundle, self.folder / EXTERNAL, self.external)
            except InputError as error:
                raise InputError(f"{self.folder.name}: {error}") from error

    def _refuse_to_continue(self) -> None:
        """A training that went on after its schedule had ended cannot be compared with one that ran in one piece."""
        steps = read_training_record(self.folder / "angus").get("steps")
        if steps and steps < (self.settings.get("steps") or 0):
            raise InputError(f"{self.folder} holds a training with other steps; choose another folder, or delete it")


@contextmanager
def workers(jobs: int) -> Iterator[Callable[[Training], Callable[[], None]]]:
    """Gives a function that queues a training, and returns one that waits for it. One job needs no other process."""
    if jobs == 1:
        yield lambda training: cache(training.run)
        return
    share_the_cores = partial(torch.set_num_threads, max(1, torch.get_num_threads() // jobs))
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), share_the_cores)
    try:
        yield lambda training: pool.submit(training.run).result
    except BrokenExecutor as error:
        raise InputError("a training's process was killed; if memory ran out, rerun with fewer --jobs") from error
    finally:
        pool.shutdown(cancel_futures=True)
