"""DICOM Ophthalmic Tomography: one multi-frame file or a series of files, compressed or not."""

from dataclasses import replace

from pydicom import Dataset
from pydicom.valuerep import DT

from angus_oct.io.formats.dicom_files import Frame
from angus_oct.io.formats.dicom_frames import arrange_frames
from angus_oct.io.formats.dicom_geometry import localizer_paths, runs_forwards, viewer_placement
from angus_oct.io.formats.dicom_pixels import decode
from angus_oct.io.formats.dicom_spacing import with_spacing
from angus_oct.io.formats.fields import NOBODY, parse_region, patient_key
from angus_oct.io.fundus import Fundus
from angus_oct.io.header import Header
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource
from angus_oct.io.view import View

UNKNOWN_DATE = "19000101"  # the customary filler where the standard allows no empty value


def read(source: ScanSource) -> Header:
    frames, layout = arrange_frames(source)
    info, distance_in_columns = with_spacing(layout.describe(_describe(frames[0])), frames, layout)
    shape = (frames[0].dataset.Columns, frames[0].dataset.Rows, len(frames))
    return Header(
        shape=shape,
        info=replace(info, placement=viewer_placement(frames)),
        decode=lambda: decode(frames),
        steps=layout.steps,
        view=View(stored_shape=shape, upside_down=tuple(range(len(frames)))) if runs_forwards(frames) else None,
        distance_in_columns=distance_in_columns,
        fundus=lambda: None if (paths := localizer_paths(frames)) is None else Fundus(None, paths),
    )


def _describe(frame: Frame) -> ScanInfo:
    dataset = frame.dataset
    anatomy = [code.get("CodeMeaning") for code in frame.get("FrameAnatomySequence", "AnatomicRegionSequence") or []]
    protocols = [code.get("CodeMeaning") for code in dataset.get("PerformedProtocolCodeSequence") or []]
    region = parse_region(*anatomy, *protocols, dataset.get("SeriesDescription"), dataset.get("ProtocolName"))
    equipment = dict.fromkeys(str(dataset.get(key) or "").strip() for key in ("Manufacturer", "ManufacturerModelName"))
    return ScanInfo(
        laterality=frame.laterality,
        region=region or ("disc" if frame.is_curved else None),
        acquired=_acquired(dataset),
        device=" ".join(name for name in equipment if not NOBODY.fullmatch(name.lower())) or None,
        patient_key=patient_key(dataset.get("PatientID"), str(dataset.get("PatientName") or "").split("^")[0]),
    )


def _acquired(dataset: Dataset) -> str | None:
    texts = [dataset.get("AcquisitionDateTime")]
    texts += [
        f"{date}{time}"
        for of in ("Acquisition", "Study")
        if (date := dataset.get(f"{of}Date"))
        for time in (dataset.get(f"{of}Time") or "", "")
    ]
    for text in (text for text in texts if text and not str(text).startswith((UNKNOWN_DATE, "000"))):
        try:
            return DT(str(text)).replace(tzinfo=None).isoformat(timespec="seconds")
        except ValueError:
            continue
    return None
