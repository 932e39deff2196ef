"""Put the frames of a DICOM scan in order."""

import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
from pydicom import Dataset

from angus_oct.errors import InputError
from angus_oct.io.formats.dicom_files import (
    MAX_FRAMES,
    Frame,
    frame_count,
    holds_bscans,
    open_header,
    pixel_data,
    split_frames,
)
from angus_oct.io.formats.dicom_geometry import frame_layout
from angus_oct.io.geometry import Layout, numbered_steps
from angus_oct.io.header import check_size
from angus_oct.io.source import ScanSource


def read_dicom_frames(source: ScanSource) -> list[Frame]:
    """For each B-scan that `read_scan` gives, its source dataset (without pixels) and its frame number, from 1.

    A B-scan's (lateral, axial) is its frame's (column, row), unless `ScanInfo.view` says that it was turned.
    """
    return arrange_frames(source)[0]


def arrange_frames(source: ScanSource) -> tuple[list[Frame], Layout]:
    """A scan's frames in order, and how they lie, with the distance in mm or unknown."""
    datasets = _distinct([open_header(file) for file in source.files])
    for dataset in datasets:
        _check(dataset)
    parts = datasets[0].get("ConcatenationUID") and datasets[0].get("InConcatenationTotalNumber")
    if parts and len(datasets) < parts:
        raise InputError(f"the scan is split into {parts} files, and only {len(datasets)} of them are here")
    frames = split_frames(datasets)[source.series or "1"]
    numbers = _numbers(frames)
    if numbers:
        frames = [frames[index] for index in np.argsort(numbers)]
    layout = frame_layout(frames)
    if layout.pattern in (None, "raster") and layout.steps is None and numbers:
        layout = replace(layout, steps=numbered_steps(sorted(numbers)))
    return [frames[index] for index in layout.order], layout


def _distinct(datasets: list[Dataset]) -> list[Dataset]:
    """Without the second copies of instances, which repeated transfers leave behind."""
    keys = [(dataset.get("SOPInstanceUID") or id(dataset), dataset.get("InstanceNumber")) for dataset in datasets]
    copies = Counter(keys)  # an anonymiser may give one UID to different instances, so copies must share their pixels
    contents = [
        (key, copies[key] > 1 and zlib.crc32(pixel_data(dataset))) for key, dataset in zip(keys, datasets, strict=True)
    ]
    return list(dict(zip(contents, datasets, strict=True)).values())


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
