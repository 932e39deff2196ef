"""Open DICOM files, and tell which of their frames make up which scans."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import pydicom
from pydicom import Dataset, uid
from pydicom.datadict import dictionary_has_tag, dictionary_VM, dictionary_VR
from pydicom.dataelem import RawDataElement

from angus_oct.io.formats.fields import parse_laterality
from angus_oct.io.scan import Laterality

MAX_FRAMES = 1 << 16
TEXT_VRS = {"AE", "AS", "CS", "DA", "DS", "DT", "IS", "LO", "LT", "PN", "SH", "ST", "TM", "UI"}
NUMBERS = re.compile(rb"( *[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)? *(\\|$))+")
NOT_BSCANS = {
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage,
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage,
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.SecondaryCaptureImageStorage,  # screenshots of reports
}


class Frame(NamedTuple):
    """A B-scan: its dataset and its frame number there, counted from 1."""

    dataset: Dataset
    number: int

    def get(self, group: str, keyword: str) -> Any:
        """An attribute from the frame's own functional group, else the shared one, else the dataset itself."""
        own = self.dataset.get("PerFrameFunctionalGroupsSequence") or []
        shared = self.dataset.get("SharedFunctionalGroupsSequence") or []
        groups = [*([own[self.number - 1]] if self.number <= len(own) else []), *shared]
        for item in [*(item for holder in groups for item in holder.get(group) or []), self.dataset]:
            if keyword in item and not item[keyword].is_empty:
                return item[keyword].value
        return None

    @property
    def laterality(self) -> Laterality | None:
        keywords = ("FrameLaterality", "ImageLaterality", "Laterality")
        return next(filter(None, (parse_laterality(self.get("FrameAnatomySequence", key)) for key in keywords)), None)

    @property
    def is_curved(self) -> bool:
        return self.get("OphthalmicFrameLocationSequence", "OphthalmicImageOrientation") == "NONLINEAR"

    @property
    def pixel_spacing(self) -> tuple[float | None, float | None]:
        """Lateral and axial. DICOM has them the other way round."""
        values = self.get("PixelMeasuresSequence", "PixelSpacing")
        return (float(values[1]), float(values[0])) if isinstance(values, pydicom.multival.MultiValue) else (None, None)


def is_dicom(file: Path) -> bool:
    try:
        return pydicom.misc.is_dicom(file)
    except OSError:
        return False


def open_header(file: Path) -> Dataset:
    dataset = pydicom.dcmread(file, stop_before_pixels=True, force=True)
    _repair(dataset)
    return dataset


def pixel_data(dataset: Dataset) -> bytes:
    """What `open_header` left in the file."""
    return pydicom.dcmread(dataset.filename, force=True, specific_tags=["PixelData"]).get("PixelData") or b""


def holds_bscans(dataset: Dataset) -> bool:
    kind = dataset.get("SOPClassUID")
    if kind == uid.OphthalmicTomographyImageStorage:
        return True
    return dataset.get("Modality") == "OPT" and "Rows" in dataset and kind not in NOT_BSCANS


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def split_frames(datasets: list[Dataset]) -> dict[str, list[Frame]]:
    """The scans in one acquisition, which may mix eyes, or lines with circles of several sizes."""
    groups: dict[tuple[object, ...], list[Frame]] = {}
    for dataset in datasets:
        described = len(dataset.get("PerFrameFunctionalGroupsSequence") or []) > 1
        for frame in (Frame(dataset, number + 1) for number in range(frame_count(dataset))):
            if described or frame.number == 1:
                circle = frame.is_curved and frame.pixel_spacing
                key = (frame.laterality, circle, frame.is_curved, dataset.get("Rows"), dataset.get("Columns"))
            groups.setdefault(key, []).append(frame)
    stacks = (stack for frames in groups.values() for stack in _stacks(frames))
    return {str(number): frames for number, frames in enumerate(stacks, 1)}


def _stacks(frames: list[Frame]) -> list[list[Frame]]:
    """Repeated volumes are scans of their own. Some devices call each line a stack, which divides nothing."""
    if not frames[0].get("FrameContentSequence", "InStackPositionNumber"):
        return [frames]
    stacks: dict[str, list[Frame]] = {}
    for frame in frames:
        key = [frame.get("FrameContentSequence", keyword) for keyword in ("StackID", "TemporalPositionIndex")]
        stacks.setdefault(str(key), []).append(frame)
    return list(stacks.values()) if min(map(len, stacks.values())) > 1 else [frames]


def group_files(files: list[Path]) -> list[dict[str, tuple[Path, ...]]]:
    """For each OCT acquisition among the files, its scans' series keys and files. Other objects are left out."""
    acquisitions: dict[object, dict[Path, Dataset]] = {}
    found: list[dict[str, tuple[Path, ...]]] = []
    for file in files:
        try:
            dataset = open_header(file)
            kind = dataset.get("SOPClassUID") or dataset.file_meta.MediaStorageSOPClassUID
            if holds_bscans(dataset) and frame_count(dataset) <= MAX_FRAMES:
                whole = frame_count(dataset) > 1
                series = dataset.get("ConcatenationUID") or (None if whole else dataset.get("SeriesInstanceUID"))
                if series:
                    acquisitions.setdefault((file.parent, series), {})[file] = dataset
                else:
                    found.append(dict.fromkeys(split_frames([dataset]), (file,)))
            elif kind == uid.OphthalmicTomographyImageStorage:
                found.append({"": (file,)})
        except Exception:  # reading meets the same fault, and reports it for this file alone
            found.append({"": (file,)})
    for members in acquisitions.values():
        try:
            found.append(dict.fromkeys(split_frames(list(members.values())), tuple(members)))
        except Exception:
            found.append({"": tuple(members)})
    return found


def _repair(dataset: Dataset) -> None:
    """Mend what Zeiss's exports get wrong: text that goes on after a NUL, and numbers with commas.

    The words that an anonymiser left in place of numbers or sequences are dropped.
    """
    for element in list(dataset.elements()):
        if not dictionary_has_tag(element.tag):
            continue
        vr = element.VR or dictionary_VR(element.tag)
        if dictionary_VR(element.tag) == "SQ" and vr not in ("SQ", "UN"):
            del dataset[element.tag]
        elif vr == "SQ":
            for item in dataset[element.tag].value:
                _repair(item)
        elif vr in TEXT_VRS and isinstance(element, RawDataElement) and element.value:
            value = element.value.split(b"\0")[0]
            if vr == "DS":
                is_list = dictionary_VM(element.tag) != "1" and b"\\" not in value
                value = re.sub(b",", rb"\\" if is_list else b".", value)
            if vr in ("DS", "IS") and not NUMBERS.fullmatch(value):
                del dataset[element.tag]
            elif value != element.value:
                dataset[element.tag] = element._replace(value=value, length=len(value))
