"""The DICOM frames that results refer to, and the identity that results take from them."""

import json
import uuid
import zlib
from collections.abc import Mapping
from typing import Any, Literal

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian

from angus_oct import __version__
from angus_oct.errors import InputError
from angus_oct.io import ScanSource, read_dicom_frames
from angus_oct.report.dicom.codes import PRIVATE_SCHEME, SOFTWARE
from angus_oct.report.style import RESEARCH_USE, eye_name

Kind = Literal["segmentation", "measurements", "report"]

_SERIES_NUMBERS = {"segmentation": 9001, "measurements": 9002, "report": 9003}
_REQUIRED = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
_BLANK = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
)


class Origin:
    """A scan's source, and UIDs that depend on nothing but it and the results.

    A series belongs to the source frames and the model, so a rerun adds none. An instance also depends on its
    content, so a rerun with other settings never puts different content under a UID that an archive already holds.

    Attributes:
        frames: the instance and frame number of each B-scan, in the scan's order.
        instances: the source's headers, each once.
    """

    def __init__(self, source: ScanSource, *, labels: np.ndarray, measurements: Mapping[str, Any]) -> None:
        self.frames = read_dicom_frames(source)
        self.instances = list({id(header): header for header, _ in self.frames}.values())
        for header in self.instances:
            if missing := [keyword for keyword in _REQUIRED if not header.get(keyword)]:
                raise InputError(f"{source.path} has no {missing[0]}, so DICOM results cannot refer to it.")
        self.header = self.instances[0]
        self.header.decode()
        self.laterality = measurements["laterality"]

        self._run = [[(header.SOPInstanceUID, frame) for header, frame in self.frames], measurements["model"]]
        checksums = [zlib.crc32(frame.tobytes()) for frame in labels]
        self._content = [checksums, {key: value for key, value in measurements.items() if key != "name"}]

    def uid(self, *purpose: Any) -> str:
        """A UID of this source and model, in the root that DICOM keeps for UUIDs."""
        name = json.dumps([SOFTWARE, self._run, *purpose], sort_keys=True)
        return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, name).int}"

    def attributes(self, kind: Kind) -> dict[str, Any]:
        """The arguments that every kind of highdicom object takes."""
        return {
            "series_instance_uid": self.uid(kind),
            "sop_instance_uid": self.uid(kind, self._content),
            "series_number": _SERIES_NUMBERS[kind],
            "instance_number": 1,
            "series_description": f"OCT {kind}, {eye_name(self.laterality)}, {RESEARCH_USE.lower()}",
            "manufacturer": SOFTWARE,
            "manufacturer_model_name": SOFTWARE,
            "software_versions": __version__,
            "device_serial_number": "0",
            "specific_character_set": "ISO_IR 192",
            "coding_schemes": [highdicom.coding_schemes.CodingSchemeIdentificationItem(PRIVATE_SCHEME, name=SOFTWARE)],
        }

    def file_in_study(self, result: highdicom.SOPClass) -> highdicom.SOPClass:
        """Give a result its patient and study, exactly as the source spells them, and the eye."""
        result.copy_patient_and_study_information(self.header)
        if self.laterality and result.Modality != "SR":  # an SR names the eye in its finding sites
            result.ImageLaterality = self.laterality
        return result


def stand_in(header: Dataset) -> Dataset:
    """An instance's UIDs and a blank patient: highdicom refuses the absent and irregular values of real files."""
    blank = Dataset()
    for keyword in (*_REQUIRED, *_BLANK):
        setattr(blank, keyword, header[keyword].value if keyword in _REQUIRED else None)
    blank.Modality = "OPT"
    blank.file_meta = FileMetaDataset()
    blank.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return blank


def reference(header: Dataset) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = header.SOPClassUID, header.SOPInstanceUID
    return item
