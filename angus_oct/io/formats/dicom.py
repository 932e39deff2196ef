"""DICOM Ophthalmic Tomography: one multi-frame file or a series of files, compressed or not."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.pixels import iter_pixels
from pydicom.valuerep import DT

from angus_oct.errors import InputError
from angus_oct.io.formats.dicom_files import Frame
from angus_oct.io.formats.dicom_frames import arrange_frames
from angus_oct.io.formats.fields import parse_region, patient_key
from angus_oct.io.formats.pixels import to_grey
from angus_oct.io.header import Header
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.spacing import UNSET, same_spacing

UNKNOWN_DATE = "19000101"  # the customary filler where the standard allows no empty value
STANDARD_EXPORT = "export the scan from the device or its archive as standard, uncompressed DICOM"


def read(source: ScanSource) -> Header:
    frames, layout = arrange_frames(source)
    first = frames[0]
    info = replace(_describe(first), spacing_mm=(*_pixel_spacing(frames), layout.distance or _stated_distance(first)))
    shape = (first.dataset.Columns, first.dataset.Rows, len(frames))
    return Header(shape=shape, info=layout.describe(info), decode=lambda: _decode(frames), steps=layout.steps)


def _stated_distance(frame: Frame) -> float | None:
    stated = (frame.get("PixelMeasuresSequence", keyword) for keyword in ("SpacingBetweenSlices", "SliceThickness"))
    return next((abs(float(mm)) for mm in stated if mm and mm != UNSET), None)


def _pixel_spacing(frames: list[Frame]) -> tuple[float | None, float | None]:
    """Lateral and axial, each unknown unless all frames agree on it."""
    lateral, axial = (
        values[0] if all(mm and same_spacing(mm, values[0]) for mm in values) else None
        for values in zip(*(frame.pixel_spacing for frame in frames), strict=True)
    )
    return lateral, axial


def _describe(frame: Frame) -> ScanInfo:
    dataset = frame.dataset
    anatomy = [code.get("CodeMeaning") for code in frame.get("FrameAnatomySequence", "AnatomicRegionSequence") or []]
    protocols = [code.get("CodeMeaning") for code in dataset.get("PerformedProtocolCodeSequence") or []]
    region = parse_region(*anatomy, *protocols, dataset.get("SeriesDescription"), dataset.get("ProtocolName"))
    return ScanInfo(
        laterality=frame.laterality,
        region=region or ("disc" if frame.is_curved else None),
        acquired=_acquired(dataset),
        device=f"{dataset.get('Manufacturer') or ''} {dataset.get('ManufacturerModelName') or ''}".strip() or None,
        patient_key=patient_key(dataset.get("PatientID"), str(dataset.get("PatientName") or "").split("^")[0]),
    )


def _acquired(dataset: Dataset) -> str | None:
    texts = [dataset.get("AcquisitionDateTime")]
    texts += [
        date + (dataset.get(f"{of}Time") or "") for of in ("Acquisition", "Study") if (date := dataset.get(f"{of}Date"))
    ]
    for text in (text for text in texts if text and not str(text).startswith(UNKNOWN_DATE)):
        try:
            return DT(text).replace(tzinfo=None).isoformat(timespec="seconds")
        except ValueError:
            continue
    return None


def _decode(frames: list[Frame]) -> np.ndarray:
    datasets = list({id(frame.dataset): frame.dataset for frame in frames}.values())
    is_uint8 = all(dataset.BitsAllocated == 8 and not dataset.get("PixelRepresentation") for dataset in datasets)
    volume = np.empty((len(frames), datasets[0].Rows, datasets[0].Columns), np.uint8 if is_uint8 else np.float32)
    for dataset in datasets:
        places = {frame.number - 1: place for place, frame in enumerate(frames) if frame.dataset is dataset}
        syntax = dataset.file_meta.TransferSyntaxUID
        try:
            for index, pixels in zip(sorted(places), _frames(dataset, sorted(places)), strict=True):
                volume[places[index]] = _display(pixels, dataset)
        except InputError:
            raise
        except Exception as error:
            if syntax in uid.JPEG2000TransferSyntaxes:
                raise InputError(
                    f"its JPEG 2000 is damaged, or scrambled as in Zeiss's own exports; {STANDARD_EXPORT}"
                ) from error
            raise
    if syntax.is_compressed and not volume.any():
        raise InputError(f"decoding its {syntax.name} gave only zeros; {STANDARD_EXPORT}")
    return volume


def _frames(dataset: Dataset, indices: list[int]) -> Iterable[np.ndarray]:
    if dataset.file_meta.TransferSyntaxUID.is_deflated:  # the one kind that cannot be read frame by frame
        return iter_pixels(dcmread(dataset.filename), indices=indices)
    return iter_pixels(dataset.filename, indices=indices)


def _display(pixels: np.ndarray, dataset: Dataset) -> np.ndarray:
    if pixels.ndim == 3:
        return to_grey(pixels)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        return -1 - pixels if dataset.get("PixelRepresentation") else (1 << dataset.BitsStored) - 1 - pixels
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        raise InputError(f"its B-scans are in false colours; {STANDARD_EXPORT}")
    return pixels
