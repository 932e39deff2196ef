"""Write a scan as one multi-frame DICOM Ophthalmic Tomography image.

The standard demands the eye, the spacing and the directions. What is unknown is left out, not invented.
"""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.tag import Tag
from pydicom.valuerep import format_number_as_ds

from angus_oct import __version__
from angus_oct.errors import InputError
from angus_oct.io.formats import note
from angus_oct.io.formats.dicom import UNKNOWN_DATE
from angus_oct.io.formats.dicom_geometry import PATIENT_TO_FUNDUS, PATTERN_CODES
from angus_oct.io.formats.pixels import to_integers
from angus_oct.io.geometry import FUNDUS_VECTORS, is_even
from angus_oct.io.scan import ScanInfo

REGIONS = {
    None: ("81745001", "Eye"),
    "macula": ("67046006", "Fovea centralis"),
    "disc": ("81016008", "Optic nerve head"),
}
UNKNOWN = (
    *("PatientName", "PatientBirthDate", "PatientSex", "ReferringPhysicianName", "AccessionNumber"),
    *("PositionReferenceIndicator", "AcquisitionContextSequence", "AxialLengthOfTheEye", "HorizontalFieldOfView"),
    *("RefractiveStateSequence", "EmmetropicMagnification", "IntraOcularPressure", "PupilDilated"),
    "LightPathFilterTypeStackCodeSequence",
)


def write(path: Path, pixels: np.ndarray, info: ScanInfo) -> None:
    pixels = np.ascontiguousarray(to_integers(pixels))
    # The same scan always gets the same UIDs, so that an archive does not store it twice.
    digest = hashlib.sha256(pixels.data).hexdigest() + note.compose(info, pixels)
    dataset = _item(**dict.fromkeys(UNKNOWN), SpecificCharacterSet="ISO_IR 192")
    dataset.update(_identity(info, digest))
    dataset.update(_acquisition(info))
    dataset.update(_image(pixels, digest))
    dataset.update(_frames(info, len(pixels), digest))
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)


def _identity(info: ScanInfo, digest: str) -> Dataset:
    acquired = _stamp(info)
    return _item(
        SOPClassUID=uid.OphthalmicTomographyImageStorage,
        SOPInstanceUID=_uid(digest, "instance"),
        SeriesInstanceUID=_uid(digest, "series"),
        StudyInstanceUID=_uid(
            f"{info.patient_key} {acquired[:8]}" if info.patient_key and info.acquired else digest, "study"
        ),
        FrameOfReferenceUID=_uid(digest, "frame of reference"),
        PatientID=info.patient_key,
        StudyID="1",
        StudyDate=acquired[:8],
        StudyTime=acquired[8:],
        ContentDate=acquired[:8],
        ContentTime=acquired[8:],
        Modality="OPT",
        SeriesNumber=1,
        InstanceNumber=1,
    )


def _acquisition(info: ScanInfo) -> Dataset:
    manufacturer, _, model = (info.device or "unknown").rpartition(" ")
    dataset = _item(
        Manufacturer=manufacturer or model,
        ManufacturerModelName=model,
        DeviceSerialNumber="unknown",
        SoftwareVersions=f"angus-oct {__version__}",
        AcquisitionDateTime=_stamp(info),
        AcquisitionNumber=1,
        AcquisitionDeviceTypeCodeSequence=[_code("392012008", "Optical Coherence Tomography Scanner")],
        DetectorType="INT",
        ImageLaterality=info.laterality,
        AnatomicRegionSequence=[_code(*REGIONS[info.region])],
    )
    if info.pattern in ("line", "radial", "circle"):
        meaning = f"{info.pattern.title()} B-scan pattern"
        dataset.ScanPatternTypeCodeSequence = [_code(PATTERN_CODES[info.pattern], meaning, scheme="DCM")]
    return dataset


def _image(pixels: np.ndarray, digest: str) -> Dataset:
    dataset = _item(
        ImageType=["DERIVED", "PRIMARY"],
        PresentationLUTShape="IDENTITY",
        LossyImageCompression="00",
        BurnedInAnnotation="NO",
        # This kind of image must have these three, though it is no concatenation and validators say so.
        ConcatenationFrameOffsetNumber=0,
        InConcatenationNumber=1,
        InConcatenationTotalNumber=1,
    )
    dataset.set_pixel_data(
        pixels if len(pixels) > 1 else pixels[0], "MONOCHROME2", 8 * pixels.itemsize, generate_instance_uid=False
    )
    dataset.NumberOfFrames = len(pixels)
    return dataset


def _frames(info: ScanInfo, count: int, digest: str) -> Dataset:
    lateral, axial, between = info.spacing_mm
    measures = _item(PixelSpacing=_decimals([axial, lateral])) if lateral and axial else Dataset()
    if between:
        measures.SliceThickness = measures.SpacingBetweenSlices = _decimals([between])
    anatomy = _item(FrameLaterality=info.laterality or "U", AnatomicRegionSequence=[_code(*REGIONS[info.region])])
    shared = _item(PixelMeasuresSequence=[measures], FrameAnatomySequence=[anatomy])
    frames = [
        _item(FrameContentSequence=[_item(StackID="1", InStackPositionNumber=number, DimensionIndexValues=number)])
        for number in range(1, count + 1)
    ]
    if info.lateral_direction and (count == 1 or (between and info.bscan_direction)):
        along = PATIENT_TO_FUNDUS @ FUNDUS_VECTORS[info.lateral_direction]
        across = PATIENT_TO_FUNDUS @ FUNDUS_VECTORS[info.bscan_direction] if info.bscan_direction else np.zeros(3)
        shared.PlaneOrientationSequence = [_item(ImageOrientationPatient=_decimals([*along, 0, 1, 0]))]
        positions = info.positions_mm or [index * (between or 0.0) for index in range(count)]
        for frame, position in zip(frames, positions, strict=True):
            frame.PlanePositionSequence = [_item(ImagePositionPatient=_decimals(position * across))]
    elif between and info.positions_mm and not is_even(info.positions_mm, between):
        raise InputError("DICOM cannot hold uneven B-scan positions without the anatomical directions; write NIfTI")

    organisation = _uid(digest, "dimensions")
    index = _item(
        DimensionOrganizationUID=organisation,
        DimensionIndexPointer=Tag("InStackPositionNumber"),
        FunctionalGroupPointer=Tag("FrameContentSequence"),
    )
    return _item(
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
        DimensionOrganizationSequence=[_item(DimensionOrganizationUID=organisation)],
        DimensionIndexSequence=[index],
    )


def _item(**attributes: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def _code(value: str, meaning: str, *, scheme: str = "SCT") -> Dataset:
    return _item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)


def _uid(digest: str, role: str) -> uid.UID:
    return uid.generate_uid(entropy_srcs=[digest, role])


def _stamp(info: ScanInfo) -> str:
    return f"{datetime.fromisoformat(info.acquired):%Y%m%d%H%M%S}" if info.acquired else f"{UNKNOWN_DATE}000000"


def _decimals(values: Any) -> list[str]:
    return [format_number_as_ds(float(value)) for value in values]
