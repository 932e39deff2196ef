"""Put the frames of a DICOM scan in order, and find how they lie in the eye."""

from dataclasses import replace

import numpy as np
from pydicom import Dataset

from angus_oct.errors import InputError
from angus_oct.io.formats.dicom_files import MAX_FRAMES, Frame, frame_count, holds_bscans, open_header, split_frames
from angus_oct.io.geometry import Layout, lay_out, numbered_steps, stack
from angus_oct.io.header import check_size
from angus_oct.io.scan import Pattern
from angus_oct.io.source import ScanSource

# DICOM's codes for scan patterns (CID 4272).
PATTERN_CODES: dict[Pattern, str] = {"raster": "128280", "line": "128281", "radial": "128282", "circle": "128284"}
PATTERNS: dict[str, Pattern] = {code: pattern for pattern, code in PATTERN_CODES.items()} | {
    "128283": "radial",  # cross
    "128285": "circle",  # concentric circles
    "128287": "radial",  # circles and radial lines
    "128288": "radial",  # grid
}
PATIENT_TO_FUNDUS = np.array([[1, 0], [0, 0], [0, -1]])  # from (left, posterior, superior)


def read_dicom_frames(source: ScanSource) -> list[Frame]:
    """For each B-scan that `read_scan` gives, its source dataset (without pixels) and its frame number, from 1.

    Frames may be reordered but are never flipped: a B-scan's (lateral, axial) is its frame's (column, row).
    """
    return arrange_frames(source)[0]


def arrange_frames(source: ScanSource) -> tuple[list[Frame], Layout]:
    """A scan's frames in order, and how they lie, with the distance in mm or unknown."""
    datasets = _distinct([open_header(file) for file in source.files])
    for dataset in datasets:
        _check(dataset)
    frames = split_frames(datasets)[source.series or "1"]
    numbers = _numbers(frames)
    if numbers:
        frames = [frames[index] for index in np.argsort(numbers)]
    layout = _layout(frames)
    if layout.pattern in (None, "raster") and layout.steps is None and numbers:
        layout = replace(layout, steps=numbered_steps(sorted(numbers)))
    return [frames[index] for index in layout.order], layout


def _distinct(datasets: list[Dataset]) -> list[Dataset]:
    """Without the second copies of instances, which repeated transfers leave behind."""
    keys = [(dataset.get("SOPInstanceUID") or id(dataset), dataset.get("InstanceNumber")) for dataset in datasets]
    return list(dict(zip(keys, datasets, strict=True)).values())


def _check(dataset: Dataset) -> None:
    if "SOPClassUID" not in dataset:
        raise InputError("it is damaged, or is not a DICOM file")
    if not holds_bscans(dataset):
        raise InputError(f"it is a DICOM {dataset.SOPClassUID.name}, not OCT B-scans (Ophthalmic Tomography)")
    if not dataset.get("Rows") or not dataset.get("Columns"):
        raise InputError("its header gives no image size: the file may be cut short")
    check_size((dataset.Columns, dataset.Rows, frame_count(dataset)))
    if frame_count(dataset) > MAX_FRAMES:
        raise InputError(f"its {frame_count(dataset)} frames are past the limit of {MAX_FRAMES}")


def _numbers(frames: list[Frame]) -> list[int] | None:
    for keyword in ("InStackPositionNumber", "InstanceNumber"):
        numbers = [frame.get("FrameContentSequence", keyword) for frame in frames]
        if None not in numbers and len(set(numbers)) == len(frames):
            return [int(number) for number in numbers]
    return None


def _layout(frames: list[Frame]) -> Layout:
    order = list(range(len(frames)))
    codes = frames[0].dataset.get("ScanPatternTypeCodeSequence") or [Dataset()]
    declared = "circle" if frames[0].is_curved else PATTERNS.get(codes[0].get("CodeValue"))
    if declared in ("circle", "radial") or (declared == "line" and len(frames) > 1):
        return Layout(order=order, pattern=declared)

    on_localizer = Layout(order=order, pattern=declared)
    corners = _vectors(frames, "OphthalmicFrameLocationSequence", "ReferenceCoordinates", length=4)
    if corners is not None:  # (row, column) pairs, in pixels whose size this file does not give
        on_localizer = replace(lay_out(corners[:, [1, 0]], corners[:, [3, 2]]), distance=None)

    positions = _vectors(frames, "PlanePositionSequence", "ImagePositionPatient", length=3)
    orientations = _vectors(frames, "PlaneOrientationSequence", "ImageOrientationPatient", length=6)
    is_filler = positions is None or (len(frames) > 1 and not np.ptp(positions, axis=0).any())
    if orientations is not None and np.ptp(orientations, axis=0).max() > 0.1:
        return Layout(order=order, pattern="radial")
    if positions is None or is_filler or on_localizer.pattern == "radial":
        return on_localizer
    if orientations is not None and (np.abs(orientations[:, 4]) > 0.9).all() and np.ptp(positions[:, 1]) < 1e-3:
        starts = positions @ PATIENT_TO_FUNDUS
        return lay_out(starts, starts + orientations[:, :3] @ PATIENT_TO_FUNDUS)
    if len(frames) == 1:
        return on_localizer
    # Depth does not run from front to back, so these are not the patient's axes and only the distances mean something.
    axis = np.linalg.svd(positions - positions.mean(axis=0), full_matrices=False).Vh[0]
    offsets = positions @ (axis * np.sign(axis[np.abs(axis).argmax()]))
    layout = stack(-offsets if (np.diff(offsets) < 0).all() else offsets)
    if corners is None or layout.order != on_localizer.order:
        return layout
    return replace(on_localizer, distance=layout.distance, steps=layout.steps)


def _vectors(frames: list[Frame], group: str, keyword: str, *, length: int) -> np.ndarray | None:
    values = [frame.get(group, keyword) for frame in frames]
    return np.array(values, float) if all(np.shape(value) == (length,) for value in values) else None
