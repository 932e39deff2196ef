"""Runs a job over many scans: failures stay with their scan, reruns continue, and processes share the work."""

import copy
import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from tqdm import tqdm

from angus_oct.errors import InputError
from angus_oct.io import ScanSource
from angus_oct.io.identity import keyed_digest
from angus_oct.pipeline.corrections import new_result, remeasure
from angus_oct.pipeline.jobs import Job, ResultFiles, ResultJob
from angus_oct.report import COHORT_PAGE, cohort_page
from angus_oct.results.causes import without_paths
from angus_oct.results.claims import Claim, claim_folders
from angus_oct.results.edits import edited_files, has_users_labels, warn_of_other_masks
from angus_oct.results.folders import alone_in, finish_move, read_results, set_aside
from angus_oct.results.methods import METHODS, describe_methods
from angus_oct.results.record import is_current, make_record, origin, read_record, write_record
from angus_oct.results.summary import Failure, Summary
from angus_oct.runtime.devices import join_processes, merged, rank, shard, wait_for_processes
from angus_oct.runtime.workers import in_workers, usual_workers

logger = logging.getLogger(__name__)


class Failures(dict[str, str]):
    """The cause of each failure by the scan's name.

    Attributes:
        folders: the result of each other scan, by its name. A result that was there before keeps the name that it had.
    """

    folders: dict[str, Path]


def run_cohort(sources: Sequence[ScanSource], output_dir: str | Path, job: Job, *, jobs: int | None = None) -> Failures:
    """Write `output_dir/<name>/` for each scan, and the cohort's tables.

    Args:
        jobs: the scans that a CPU takes at once, each in a process of its own. By default one for each core.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    output_dir = Path(output_dir)
    keyed_digest("")  # where the secret cannot be stored, each worker would make up its own
    join_processes("cpu")
    leads = rank() == 0
    with alone_in(output_dir) if leads else nullcontext():
        summary = Summary(output_dir) if leads else None
        claims = merged({0: claim_folders(sources, output_dir, job.recipe)} if leads else {})[0]
        if summary:
            renamed = {claim.earlier: claim.source.name for claim in claims if claim.earlier}
            summary.note_order([claim.source.name for claim in claims if claim.is_listed], renamed)
        causes, own = {}, shard(claims)
        outcomes = in_workers(partial(_cause, output_dir, job), own, _workers(job, len(own), jobs))
        progress = tqdm(outcomes, "Scans", len(own), unit="scan", disable=None if leads else True)
        for cause, claim in zip(progress, own, strict=True):
            if cause:
                logger.error("%s: %s", claim.source.name, cause)
                causes[claim.source.name] = cause
        causes = merged(causes)
        if summary:
            _finish(summary, claims, causes, job)
        wait_for_processes()  # if one exits with a failure, `torchrun` kills the one that is writing the summary
    names = {source.name: claim.source.name for source, claim in zip(sources, claims, strict=True)}
    failures = Failures({given: causes[name] for given, name in names.items() if name in causes})
    failures.folders = {given: output_dir / name for given, name in names.items() if name not in causes}
    return failures


def attempt(work: Callable[[], None]) -> str | None:
    """The cause, if the work on one scan fails."""
    try:
        work()
    except (ValueError, OSError) as error:
        return str(error)
    except Exception as error:  # whatever one scan does to a library, the other scans still get their results
        logger.debug("A scan failed", exc_info=True)
        return f"{type(error).__name__}: {error}"
    return None


def measure_edits(folders: Iterable[Path]) -> dict[str, Failure]:
    """Measure each of these results again whose labels were edited. Gives the failures, by name."""
    failures = {}
    for folder in folders:
        warn_of_other_masks(folder)
        if edited_files(folder) and (cause := attempt(partial(remeasure, folder))):
            logger.error("%s: %s", folder.name, cause)
            failures[folder.name] = Failure(cause=without_paths(cause, folder=folder))
    return failures


def write_tables(
    summary: Summary, failures: Mapping[str, Failure], names: Sequence[str] = (), tried: Collection[str] = ()
) -> None:
    """Write summary.csv and, where the results have measurements and reports, the methods and the cohort's page."""
    rows = summary.write(names, failures, tried)
    if any(row.get("model") for row in rows):
        summary.write_beside(METHODS, describe_methods(rows, read_results(summary.output_dir)))
    done = [summary.output_dir / row["name"] for row in rows if row["status"] != "failed"]
    if not done or any((folder / "report.html").exists() for folder in done):
        summary.write_beside(COHORT_PAGE, cohort_page(rows, order=summary.order))


def _workers(job: Job, count: int, jobs: int | None) -> int:
    """A GPU cannot be used after a fork, and a job of the user's own may keep things in this process."""
    if isinstance(job, ResultJob) and job.model.device.type == "cpu":
        return jobs or usual_workers(count)
    return 1


def _cause(output_dir: Path, job: Job, claim: Claim) -> str | None:
    return claim.refusal or attempt(partial(_update, claim, output_dir / claim.source.name, job))


def _update(claim: Claim, folder: Path, job: Job) -> None:
    finish_move(folder)  # a worker may have been killed at it
    record = make_record(claim.source, job.recipe, content=claim.content)
    with_dicom = record | {"recipe": record["recipe"] | {"dicom": True}}  # a run that asks for less deletes nothing
    warn_of_other_masks(folder)
    if not is_current(folder, record) and not is_current(folder, with_dicom):
        if isinstance(job, ResultFiles) and _has_dicom_objects(folder):
            job, record = copy.copy(job), with_dicom
            job.dicom = True
        with new_result(folder, record, claim.source) as scratch:
            job(claim.source, scratch)
        return
    stored = read_record(folder) or {}
    if (moved := stored | {key: record[key] for key in ("origin", "entry")}) != stored:
        write_record(folder, moved)
    if edited_files(folder):
        remeasure(folder, source=claim.source)


def _has_dicom_objects(folder: Path) -> bool:
    """Also if it awaits them, but not if its user has deleted them, as they name the patient."""
    stored = read_record(folder) or {"files": (), "recipe": {}}
    awaited = stored.get("incomplete") and stored["recipe"].get("dicom") and "seg.dcm" not in stored["files"]
    return bool(awaited) or any(name.endswith(".dcm") and (folder / name).exists() for name in stored["files"])


def _finish(summary: Summary, claims: Sequence[Claim], causes: Mapping[str, str], job: Job) -> None:
    output_dir, names = summary.output_dir, [claim.source.name for claim in claims]
    failures = measure_edits(output_dir / name for name in sorted(read_results(output_dir).keys() - {*names}))
    for claim in claims:
        source, folder = claim.source, output_dir / claim.source.name
        if source.name in causes:
            cause = without_paths(causes[source.name], source, folder)
            key = claim.content if claim.refusal and not claim.earlier else None
            failures[source.name] = Failure(cause=cause, key=key or origin(source), entry=source.entry)
            _set_aside_if_outdated(claim, folder, job)
    write_tables(summary, failures, names, {origin(claim.source) for claim in claims})


def _set_aside_if_outdated(claim: Claim, folder: Path, job: Job) -> None:
    """The earlier result of a scan that failed would pass for a current one."""
    if (stored := read_record(folder)) is None:
        return
    if claim.content not in (None, stored["input"]):
        set_aside(folder, "its scan has changed, and now fails")
    elif stored["recipe"].get("model") != job.recipe["model"] and not has_users_labels(folder):
        set_aside(folder, "it is another model's result, and its scan now fails")
