"""Finds and reads the labels that a user has edited, in a result itself or in its folder for review."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from angus_oct.datasets.masks import NOT_GRADED, read_mask
from angus_oct.errors import InputError
from angus_oct.io import ScanInfo
from angus_oct.quantify.frames import frames_of
from angus_oct.quantify.record import read_measurements
from angus_oct.quantify.visit import read_frames
from angus_oct.results.record import (
    LABELS,
    MEASUREMENTS,
    Record,
    file_digest,
    is_untouched,
    labelling,
    read_record,
    voxel_digest,
)

REVIEW, OFFER, IMAGE, SEGMENTATION = "review", "review.json", "image.nii.gz", "labels.seg.nrrd"
GRADED = "graded.nii.gz"  # the labels with `NOT_GRADED`, where a result has any

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Labels:
    """A result's labels as its user left them. Arrays are (B-scan, axial, lateral).

    Attributes:
        ungraded: where the user vouches for nothing. `frames` there are what they were before.
        model: the one whose labels the user began with.
        read: the digest of each edited file, as it was when it was read.
    """

    frames: np.ndarray
    ungraded: np.ndarray | None
    classes: dict[str, int]
    model: str | None
    corrected: bool
    reviewed: bool
    read: dict[Path, str] = field(default_factory=dict)

    @property
    def as_drawn(self) -> np.ndarray:
        """With `NOT_GRADED` where that is so."""
        return self.frames if self.ungraded is None else np.where(self.ungraded, np.uint8(NOT_GRADED), self.frames)


def edited_files(folder: Path) -> list[Path]:
    """The label files that were saved since the result was measured, and a review that is another scan's."""
    record = read_record(folder)
    if not record or not {LABELS, MEASUREMENTS} <= record["files"].keys():
        return []
    edited = [folder / LABELS] if (folder / LABELS).exists() and not _are_as_measured(folder, record) else []
    for name, digest in read_offer(folder).get("digests", {}).items():
        if (path := folder / REVIEW / name).exists() and file_digest(path) != digest:
            edited.append(path)
    return [*edited, folder / REVIEW / OFFER] if _is_another_scans(folder, record) else edited


def check_labels(folder: Path, *, may_be_deleted: bool = False) -> None:
    """Refuse a result whose labels are gone, or whose folder for review was made for another scan."""
    if _is_another_scans(folder, read_record(folder) or {}):
        raise InputError(f"{folder / REVIEW} was made for another scan; move it to that scan's result")
    if not may_be_deleted and not (folder / LABELS).exists():
        raise InputError(f"{folder / LABELS} is missing; put it back, or run `angus segment` for the model's labels")


def has_users_labels(folder: Path) -> bool:
    reviewed = (read_record(folder) or {}).get("labels", {}).get("reviewed") and (folder / LABELS).exists()
    return bool(reviewed or edited_files(folder))


def read_offer(folder: Path) -> dict[str, Any]:
    """What `angus review` last put out for editing: for which scan, which labels, and the files' digests."""
    if not (path := folder / REVIEW / OFFER).exists():
        return {}
    with suppress(ValueError):
        if isinstance(offer := json.loads(path.read_bytes()), dict):
            return offer
    return {"digests": dict.fromkeys((LABELS, SEGMENTATION))}  # then every file there may hold a correction


def read_labels(folder: Path, *, like: torch.Tensor, remade: Path | None = None) -> Labels:
    """The labels of a result as they stand now, on the grid of its scan. A file saved unchanged corrects nothing.

    Args:
        remade: a new result of the scan, whose labels stand in if the result's own were deleted.
    """
    check_labels(folder, may_be_deleted=bool(remade))
    base = remade if remade and not (folder / LABELS).exists() else folder
    like = replace(ScanInfo.of(like), spacing_mm=(None, None, None)).attach(like)  # it may have been mended since
    record = read_record(base) or {}
    stored = record.get("labels") or labelling(read_measurements(base / MEASUREMENTS))
    read = {path: file_digest(path) for path in edited_files(folder)}
    changes = {}
    for path in read:
        before = stored if path.parent == folder else stored | read_offer(folder)
        try:
            drawn = frames_of(read_mask(path, like=like, classes=before["classes"]))
        except InputError as error:
            raise InputError(f"{error}. Mend that file, or delete it to give up what was drawn in it") from error
        if (voxels := voxel_digest(drawn)) != before.get("voxels"):
            changes[voxels] = path, drawn, before
    if len(changes) > 1:
        names = " and ".join(path.relative_to(folder).as_posix() for path, _, _ in changes.values())
        raise InputError(f"{names} were edited in different ways; move away the one that should not count")

    facts = {key: stored[key] for key in ("classes", "model", "corrected", "reviewed")}
    labels = Labels(frames=np.zeros(like.shape[:0:-1], np.uint8), ungraded=None, read=read, **facts)
    marked = [base / GRADED, base / REVIEW / LABELS] if GRADED in record.get("files", ()) else []
    if marks := next((path for path in marked if path.exists() and path not in read), None):
        graded = read_mask(marks, like=like, classes=stored["classes"])
        labels = replace(labels, ungraded=frames_of(graded) == NOT_GRADED)
    in_place = any(path == folder / LABELS for path, _, _ in changes.values())
    if not in_place:
        labels = replace(labels, frames=frames_of(read_mask(base / LABELS, like=like, classes=stored["classes"])))
    for _, drawn, before in changes.values():
        labels = _with_edit(labels, drawn, before, in_place=in_place)
    return labels


def warn_of_other_masks(folder: Path) -> None:
    """A viewer's "Save as" puts a correction where nothing looks for it."""
    for path in sorted((folder / REVIEW).glob("*")):
        if path.name.endswith((".nii", ".nii.gz", ".nrrd", ".mha")) and path.name not in (IMAGE, LABELS, SEGMENTATION):
            logger.warning("%s is not measured. If it is a correction, save it as %s or %s", path, LABELS, SEGMENTATION)


def _with_edit(labels: Labels, drawn: np.ndarray, offer: dict[str, Any], *, in_place: bool) -> Labels:
    """What is not graded keeps the result's labels, which a newer model may have numbered otherwise."""
    renumbered = np.zeros(256, np.uint8)
    for name, label in labels.classes.items():
        renumbered[label] = offer["classes"].get(name, 0)
    earlier, ungraded = renumbered[labels.frames], drawn == NOT_GRADED
    frames = np.where(ungraded, earlier, drawn)
    changed = in_place or offer["model"] != labels.model or not np.array_equal(frames, earlier)
    if in_place and labels.ungraded is not None:  # that file does not show the marks, so it cannot have removed them
        ungraded |= labels.ungraded & (frames == 0)
    return replace(
        labels,
        frames=frames,
        ungraded=ungraded if ungraded.any() else None,
        classes=offer["classes"],
        model=offer["model"],
        corrected=labels.corrected or changed,
        reviewed=True,
    )


def _is_another_scans(folder: Path, record: Record) -> bool:
    return read_offer(folder).get("input") not in (None, record.get("input"))


def _are_as_measured(folder: Path, record: Record) -> bool:
    if "digests" in record:
        return is_untouched(folder / LABELS, record)
    # Version 0.1 kept only sizes, and a file's time says nothing once its folder has been copied.
    if (folder / LABELS).stat().st_size != record["files"][LABELS]:
        return False
    with suppress(InputError):
        measured = read_measurements(folder / MEASUREMENTS)
        frames = read_frames(folder / LABELS, shape=measured["shape"])
        counts = np.bincount(frames[frames > 0], minlength=256)
        return all(counts[figures["label"]] == figures["pixels"] for figures in measured["classes"].values())
    return is_untouched(folder / LABELS, record)
