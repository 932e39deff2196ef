"""What `monai.bundle run` starts on an `inference.json`: the same cohort run as the command line's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from monai.data import Dataset
from monai.engines import Evaluator

from angus_oct.datasets.discovery import find_scans
from angus_oct.errors import InputError
from angus_oct.io import ScanSource
from angus_oct.pipeline.cohort import run_cohort
from angus_oct.pipeline.jobs import ResultJob
from angus_oct.training.items import require_scans


class CohortEvaluator(Evaluator):
    """Runs a job on a dataset's scans. It raises an error if any failed, once all others are finished.

    The whole cohort is one iteration, whose output is the cause of each failure by the scan's name.
    """

    def __init__(
        self, *, dataset: Dataset, job: ResultJob, output_dir: str, val_handlers: Sequence = (), jobs: int | None = None
    ) -> None:
        super().__init__(job.model.device, [dataset.data], val_handlers=val_handlers, decollate=False)
        self.job, self.output_dir, self.jobs = job, output_dir, jobs

    def run(self, global_epoch: int = 1) -> None:  # type: ignore[override]
        super().run(global_epoch)
        if failures := self.state.output:
            name, cause = next(iter(failures.items()))
            raise InputError(f"{len(failures)} of the scans failed, as summary.csv shows. {name}: {cause}")

    def _iteration(self, engine: Any, batchdata: Any) -> dict[str, str]:
        require_scans(batchdata)
        return run_cohort(sources_of(batchdata), self.output_dir, self.job, jobs=self.jobs)


def scan_items(dataset_dir: Any, output_dir: str | None = None) -> list[dict]:
    """The scans under `dataset_dir`. Without one there are none, so that tools can inspect the bundle."""
    return [{"image": source} for source in (find_scans(dataset_dir, exclude=output_dir) if dataset_dir else [])]


def sources_of(items: Sequence[dict]) -> list[ScanSource]:
    """A user's own items hold paths."""
    images = [item["image"] for item in items]
    sources = [find_scans(image)[0] if isinstance(image, str | Path) else image for image in images]
    names = [source.name.casefold() for source in sources]
    if len(set(names)) < len(names):
        raise InputError(f"two scans would both be written to '{max(names, key=names.count)}'")
    return sources
