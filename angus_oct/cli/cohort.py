"""Runs a job over a command's inputs and says how it went."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any


def run_on_inputs(inputs: Sequence[Path], output: Path, make_job: Callable[[], Any], *, jobs: int | None = None) -> int:
    from angus_oct.datasets.discovery import find_scans
    from angus_oct.pipeline import run_cohort

    sources = find_scans(inputs, exclude=output)
    failures = run_cohort(sources, output, make_job(), jobs=jobs)
    if len(sources) == 1 and not failures:
        print(f"Report: {failures.folders[sources[0].name] / 'report.html'}")
    else:
        tables = f"{output / 'index.html'} and {output / 'summary.csv'}"
        print(f"{len(sources) - len(failures)} of {len(sources)} scans have a result. See {tables}")
    return 1 if failures else 0
