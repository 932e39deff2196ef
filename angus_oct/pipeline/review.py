"""What follows a cohort's run, without a network: reviewing its results, and collecting those that were reviewed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from angus_oct.errors import InputError
from angus_oct.io import ScanSource
from angus_oct.io.source import StudyEntry
from angus_oct.pipeline.cohort import measure_edits, write_tables
from angus_oct.pipeline.corrections import FIND_THE_SCAN, open_for_review, remeasure
from angus_oct.quantify import read_measurements
from angus_oct.results.edits import GRADED, IMAGE, REVIEW, check_labels, edited_files
from angus_oct.results.folders import alone_in, read_results
from angus_oct.results.record import LABELS, MEASUREMENTS, Record, entry_of, is_outdated, read_record, source_of
from angus_oct.results.summary import SUMMARY, Failure, Summary


@dataclass(frozen=True, kw_only=True)
class ReviewedResult:
    """A scan whose labels its user has corrected or accepted.

    Attributes:
        scan: reads with the spacing that it was measured with, and needs no option.
        labels: for `read_mask(labels, like=scan, classes=classes)`. What was left ungraded is `NOT_GRADED`.
        classes: the label of each class in that file, by name. Results of one folder can differ in them.
        patient: from the study list, else the patient key, else None.
    """

    scan: ScanSource
    labels: Path
    classes: dict[str, int]
    patient: str | None
    corrected: bool


def reviewed_results(output_dir: str | Path) -> list[ReviewedResult]:
    """The corrected and the accepted results in an output folder, after measuring the corrections that are new."""
    output_dir = Path(output_dir)
    require_measured([output_dir / name for name in read_results(output_dir)])
    records = {output_dir / name: record for name, record in read_results(output_dir).items() if record}
    return [_reviewed(folder, one) for folder, one in records.items() if one.get("labels", {}).get("reviewed")]


def review(folder: Path) -> None:
    """Put a result's scan and labels where the viewers open them."""
    require_measured([folder := folder.resolve()])
    with alone_in(folder.parent):
        open_for_review(folder)


def accept(folders: Sequence[Path]) -> None:
    """Mark results as reviewed and right, with whatever was corrected in them."""
    for output_dir, own in _by_output(folders).items():
        with _updating(output_dir, own):
            for folder in own:
                remeasure(folder, accept=True)


def next_to_review(output_dir: Path) -> Path | None:
    """The result with the highest review score that nobody has reviewed."""
    results = read_results(output_dir)
    folders = [output_dir / name for name, record in results.items() if record and not is_outdated(record)]
    failures, scores = measure_new_edits(folders), {}
    for folder in folders:
        if folder.name not in failures and (folder / LABELS).exists():
            with suppress(InputError):  # summary.csv names a damaged result
                if not (measurements := read_measurements(folder / MEASUREMENTS))["reviewed"]:
                    scores[folder] = measurements["review_score"] or 0
    return max(scores, key=lambda folder: scores[folder], default=None)


def measure_new_edits(folders: Sequence[Path]) -> dict[str, Failure]:
    """Bring results with edited labels up to date, and their cohort's tables. Gives the failures, by name."""
    failures: dict[str, Failure] = {}
    for output_dir, own in _by_output([folder for folder in folders if edited_files(folder)]).items():
        with _updating(output_dir, own) as failed:
            failed |= measure_edits(own)
        failures |= failed
    return failures


def require_measured(folders: Sequence[Path]) -> None:
    if failures := measure_new_edits(folders):
        raise InputError(
            "\n".join(f"{name}'s labels cannot be measured: {one.cause}" for name, one in failures.items())
        )


def _by_output(folders: Sequence[Path]) -> dict[Path, list[Path]]:
    groups: dict[Path, list[Path]] = {}
    for folder in map(Path.resolve, folders):
        groups.setdefault(folder.parent, []).append(folder)
    return groups


@contextmanager
def _updating(output_dir: Path, folders: Sequence[Path]) -> Iterator[dict[str, Failure]]:
    """Gives a place for the failures. A result that was copied out of its cohort gets no tables beside it."""
    failures: dict[str, Failure] = {}
    with alone_in(output_dir):
        summary = Summary(output_dir) if (output_dir / SUMMARY).exists() else None
        before = {folder: read_record(folder) for folder in folders}
        try:
            yield failures
        finally:
            if summary:
                measured = [new for folder, old in before.items() if (new := read_record(folder)) and new != old]
                write_tables(summary, failures, tried={record["origin"] for record in measured})


def _reviewed(folder: Path, record: Record) -> ReviewedResult:
    measurements, copy = read_measurements(folder / MEASUREMENTS), folder / REVIEW / IMAGE
    check_labels(folder)
    scan = None if measurements["overridden"] else source_of(folder, record)
    if scan:
        scan = replace(scan, entry=replace(scan.entry or StudyEntry(), spacing_mm=tuple(measurements["spacing_mm"])))
    elif copy.exists():
        scan = ScanSource(name=folder.name, path=copy, files=(copy,))
    else:
        raise InputError(f"the scan of {folder} cannot be found. {FIND_THE_SCAN}")
    return ReviewedResult(
        scan=scan,
        labels=folder / (GRADED if GRADED in record["files"] else LABELS),
        classes=record["labels"]["classes"],
        patient=(entry_of(record) or StudyEntry()).patient or measurements["patient"] or measurements["patient_key"],
        corrected=measurements["corrected"],
    )
