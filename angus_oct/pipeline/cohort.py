"""Runs a job over many scans: failures stay with their scan, reruns continue, and processes share the work."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from angus_oct.errors import InputError
from angus_oct.io import ScanSource
from angus_oct.pipeline.jobs import MEASUREMENTS, Job
from angus_oct.results.folders import (
    check_not_mixed,
    fingerprint,
    is_current,
    make_record,
    origin,
    read_record,
    result_folder,
    result_folders,
    set_aside,
)
from angus_oct.results.summary import summary_row, write_csv
from angus_oct.runtime.devices import join_processes, merged, rank, shard, wait_for_processes

logger = logging.getLogger(__name__)


def run_cohort(sources: Sequence[ScanSource], output_dir: str | Path, job: Job) -> dict[str, str]:
    """Write `output_dir/<name>/` for each scan, and `summary.csv`. Gives the cause of each failure, by name."""
    output_dir = Path(output_dir)
    join_processes("cpu")
    with _alone_in(output_dir):
        check_not_mixed(output_dir, {source.name for source in sources}, job.recipe)
        failures = {}
        for source in tqdm(shard(list(sources)), "Scans", unit="scan", disable=True if rank() else None):
            if cause := _attempt(source, output_dir / source.name, job):
                logger.error("%s: %s", source.name, cause)
                failures[source.name] = cause
        failures = merged(failures)
        if rank() == 0:
            _set_outdated_aside(sources, output_dir, failures, job)
            write_csv(output_dir / "summary.csv", _summary(sources, output_dir, failures))
    return failures


def _attempt(source: ScanSource, folder: Path, job: Job) -> str | None:
    try:
        record = make_record(source, job.recipe)
        if not is_current(folder, record):
            with result_folder(folder, record) as scratch:
                job(source, scratch)
    except (ValueError, OSError) as error:
        return str(error)
    except Exception as error:  # whatever one scan does to a library, the other scans still get their results
        logger.debug("%s failed", source.name, exc_info=True)
        return f"{type(error).__name__}: {error}"
    return None


@contextmanager
def _alone_in(output_dir: Path) -> Iterator[None]:
    lock = FileLock(output_dir / ".lock", blocking=False)
    try:
        if rank() == 0:
            lock.acquire()
    except Timeout as error:
        raise InputError(f"another run is writing to {output_dir}") from error
    try:
        wait_for_processes()
        yield
        wait_for_processes()  # if one exits with a failure, `torchrun` kills the one that is writing the summary
    finally:
        lock.release()


def _set_outdated_aside(sources: Sequence[ScanSource], output_dir: Path, failures: dict[str, str], job: Job) -> None:
    """Earlier results of these scans that were not replaced would pass for current ones."""
    by_origin = {origin(source): source for source in sources}
    for folder in result_folders(output_dir):
        stored = read_record(folder)
        if stored is None or (source := by_origin.get(stored["origin"])) is None:
            continue
        outdated = folder.name != source.name
        if not outdated and source.name in failures:
            changed = not all(map(Path.exists, source.files)) or stored["input"] != fingerprint(source)
            outdated = changed or stored["recipe"]["model"] != job.recipe["model"]
        if outdated:
            set_aside(folder)


def _summary(sources: Sequence[ScanSource], output_dir: Path, failures: dict[str, str]) -> Iterator[dict[str, Any]]:
    """This run's scans in their order, then the results that earlier runs left in the folder."""
    earlier = [folder.name for folder in result_folders(output_dir)]
    for name in dict.fromkeys([*(source.name for source in sources), *earlier]):
        row = {"name": name, "status": "failed" if name in failures else "ok", "error": failures.get(name)}
        measurements = output_dir / name / MEASUREMENTS
        if name not in failures and measurements.exists():
            row |= summary_row(json.loads(measurements.read_bytes())) | {"name": name}
        yield row
