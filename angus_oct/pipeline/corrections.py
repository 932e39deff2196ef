"""Makes a user's labels the result: they are measured and drawn, and no model replaces them."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from angus_oct.datasets.masks import read_mask
from angus_oct.errors import InputError
from angus_oct.io import ScanInfo, ScanSource, read_scan
from angus_oct.io.formats import DICOM, format_of
from angus_oct.io.identity import protected_key
from angus_oct.io.reading import read_header
from angus_oct.pipeline.jobs import ResultFiles, listed_remarks, write_measurements, write_volumes
from angus_oct.quantify import measure, read_measurements
from angus_oct.quantify.record import scan_info
from angus_oct.results.edits import GRADED, IMAGE, REVIEW, Labels, check_labels, has_users_labels, read_labels
from angus_oct.results.folders import result_folder
from angus_oct.results.record import LABELS, MEASUREMENTS, Record, entry_of, file_digest, read_record, source_of
from angus_oct.results.viewers import prepare_review

ANATOMY = ("layers", "retina")
READING = ("spacing", "laterality", "directions", "override")
FIND_THE_SCAN = "Run `angus segment` on it again, with this output folder"

logger = logging.getLogger(__name__)


@contextmanager
def new_result(folder: Path, record: Record, source: ScanSource) -> Iterator[Path]:
    """Like `result_folder`, but labels that the user has corrected or accepted take the place of the model's."""
    labels = None
    with result_folder(folder, record | _labels_now(folder)) as scratch:
        yield scratch
        if (scratch / LABELS).exists() and has_users_labels(folder):
            scan = _read(source, record, measured=scratch)
            labels = read_labels(folder, like=scan, remade=scratch)
            if labels.reviewed:
                _write(scratch, labels, scan, source, record)
    if labels:
        _update_viewers(folder, labels, scan)


def remeasure(folder: Path, *, source: ScanSource | None = None, accept: bool = False) -> None:
    """Measure and draw a result again from its labels as they stand, without a network.

    Args:
        source: its scan, if that is at hand.
        accept: mark the labels as reviewed and right.
    """
    record = _record_of(folder) | _labels_now(folder)
    found = (source, _read(source, record, measured=folder)) if source else _find_scan(folder, record)
    like = found[1] if found else _blank(folder)
    labels = read_labels(folder, like=like)
    labels = replace(labels, reviewed=labels.reviewed or accept)
    written = [name for name in record["files"] if name != GRADED and (folder / name).exists()]
    if any(f"{name}.nii.gz" in record["files"].keys() - written for name in ANATOMY):
        record["incomplete"] = True
        logger.warning("%s: its retina or its layers are missing. %s", folder.name, FIND_THE_SCAN)
    are_new = labels.corrected and bool(labels.read)
    with result_folder(folder, record) as scratch:
        for name in written:
            if not are_new or name == MEASUREMENTS or name.endswith(".nii.gz"):
                shutil.copyfile(folder / name, scratch / name)
        if found:
            _write(scratch, labels, like, found[0], record)
        else:
            _write_figures(scratch, labels, like, record)
        if lost := [name for name in written if not (scratch / name).exists()]:
            record["incomplete"] = True
            text = "%s: without its scan, %s cannot be drawn again and would be wrong, so there is none. %s"
            logger.warning(text, folder.name, " or ".join(lost), FIND_THE_SCAN)
    if found:
        _update_viewers(folder, labels, like)


def open_for_review(folder: Path) -> None:
    """Fill the folder for review of a result that holds no edit which is still to be measured."""
    if not (found := _find_scan(folder, _record_of(folder))):
        raise InputError(f"the scan of {folder} has moved or changed, or its place is not known here. {FIND_THE_SCAN}")
    prepare_review(folder, scan=found[1], labels=read_labels(folder, like=found[1]))


def _find_scan(folder: Path, record: Record) -> tuple[ScanSource, torch.Tensor] | None:
    """A result's scan, from where it lay or else from the copy that was made for review."""
    if source := source_of(folder, record):
        return source, _read(source, record, measured=folder)
    if (path := folder / REVIEW / IMAGE).exists():
        source = ScanSource(name=folder.name, path=path, files=(path,), entry=entry_of(record))
        scan = read_scan(source)
        return source, _as_measured(folder, ScanInfo.of(scan)).attach(scan)
    return None


def _record_of(folder: Path) -> Record:
    record = read_record(folder)
    if not record or not {LABELS, MEASUREMENTS} <= record["files"].keys():
        raise InputError(f"{folder} is not a scan's result from `angus segment`")
    check_labels(folder)
    return record


def _labels_now(folder: Path) -> Record:
    """For the new record. Labels that are saved from now on have another digest, and are kept as not measured."""
    return {"replaces": file_digest(folder / LABELS) if (folder / LABELS).is_file() else None}


def _update_viewers(folder: Path, labels: Labels, scan: torch.Tensor) -> None:
    if labels.reviewed or (folder / REVIEW).exists():
        prepare_review(folder, scan=scan, labels=labels)


def _read(source: ScanSource, record: Record, *, measured: Path) -> torch.Tensor:
    """The scan as its job read it. Stock MONAI on a bundle of version 0.1 records no options."""
    reading = {key: record["recipe"][key] for key in READING if key in record["recipe"]}
    if not reading:
        stored = read_measurements(measured / MEASUREMENTS)
        reading = {"spacing": stored["spacing_mm"], "laterality": stored["laterality"]}
    return read_scan(source, **reading)


def _write(folder: Path, labels: Labels, scan: torch.Tensor, source: ScanSource, record: Record) -> None:
    """Replace the labels and all that follows from them, in a folder that has the scan's anatomy and measurements."""
    recipe = record["recipe"]
    dicom = bool(recipe.get("dicom")) and format_of(source.files[0]) is DICOM
    files = ResultFiles(
        volumes=(), measured="labels", anatomy=ANATOMY, grid_centre=recipe.get("grid_centre", "scan"), dicom=dicom
    )
    remarks, outputs = _remarks(folder, labels), _write_labels(folder, labels, scan)
    files.write(folder, source, scan, outputs, classes=labels.classes, **remarks)


def _write_figures(folder: Path, labels: Labels, like: torch.Tensor, record: Record) -> None:
    """All that can be done without the scan."""
    remarks = _remarks(folder, labels) | listed_remarks(entry_of(record))
    grid_centre, warnings = (
        record["recipe"].get("grid_centre", "scan"),
        read_measurements(folder / MEASUREMENTS)["warnings"],
    )
    outputs = _write_labels(folder, labels, like)
    measured = measure(classes=labels.classes, info=ScanInfo.of(like), grid_centre=grid_centre, **outputs, **remarks)
    write_measurements(folder, {**measured, "warnings": list(dict.fromkeys(warnings + measured["warnings"]))})


def _write_labels(folder: Path, labels: Labels, like: torch.Tensor) -> dict[str, Any]:
    """Gives them with the anatomy, by the names that `measure` takes."""
    info = ScanInfo.of(like)
    volumes = {"labels": info.attach(labels.frames.T[None])}
    graded = {} if labels.ungraded is None else {GRADED.removesuffix(".nii.gz"): info.attach(labels.as_drawn.T[None])}
    write_volumes(folder, volumes | graded, info, classes=dict.fromkeys(volumes | graded, labels.classes))
    return volumes | {
        name: read_mask(path, like=like) for name in ANATOMY if (path := folder / f"{name}.nii.gz").exists()
    }


def _remarks(folder: Path, labels: Labels) -> dict[str, Any]:
    """A review score stays only with the very labels that it judged."""
    remarks = {"model": labels.model, "corrected": labels.corrected, "reviewed": labels.reviewed}
    if not labels.corrected and (scored := read_measurements(folder / MEASUREMENTS))["model"] == labels.model:
        return remarks | {"review_score": scored["review_score"], "review_reasons": scored["review_reasons"]}
    return remarks


def _blank(folder: Path) -> torch.Tensor:
    """A stand-in with the grid of a scan that is not at hand."""
    shape = read_measurements(folder / MEASUREMENTS)["shape"]
    return _as_measured(folder, None).attach(torch.zeros((), dtype=torch.uint8).expand(1, *shape))


def _as_measured(folder: Path, copy: ScanInfo | None) -> ScanInfo:
    """What was known of a result's scan, with the geometry of a file that no viewer has saved."""
    path = next(path for name in (*ANATOMY, "labels") if (path := folder / f"{name}.nii.gz").exists())
    header = read_header(ScanSource(name=path.name, path=path, files=(path,)))
    info = scan_info(read_measurements(folder / MEASUREMENTS))
    info = replace(info, name=folder.name, patient_key=protected_key(info.patient_key), view=header.view)
    if copy and not np.allclose(copy.stored_affine, header.info.stored_affine):  # it was turned upright for viewers
        return info.warn(*copy.warnings)
    return replace(info, placement=header.info.placement, warnings=copy.warnings if copy else ())
