"""Decode the frames of DICOM files, compressed or not."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate, generate_fragments, generate_frames
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.pixels.utils import get_expected_length

from angus_oct.errors import InputError
from angus_oct.io.formats.binary import check_length
from angus_oct.io.formats.dicom_files import Frame, frame_count, pixel_data
from angus_oct.io.formats.pixels import to_grey

STANDARD_EXPORT = "export the scan from the device or its archive as standard, uncompressed DICOM"
# pydicom's own decoder for these is under the GPL. SimpleITK holds GDCM's, which is not.
THROUGH_ITK = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit)
PICTURE_OPENINGS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")


def decode(frames: list[Frame]) -> np.ndarray:
    datasets = list({id(frame.dataset): frame.dataset for frame in frames}.values())
    is_uint8 = all(dataset.BitsAllocated == 8 and not dataset.get("PixelRepresentation") for dataset in datasets)
    places: dict[int, dict[int, int]] = {}
    for place, frame in enumerate(frames):
        places.setdefault(id(frame.dataset), {})[frame.number - 1] = place
    volume = None
    for dataset in datasets:
        syntax, indices = _syntax(dataset), sorted(places[id(dataset)])
        data = _whole_pixel_data(dataset, syntax)
        if volume is None:  # only now, so that a header alone cannot claim the memory
            volume = np.empty((len(frames), dataset.Rows, dataset.Columns), np.uint8 if is_uint8 else np.float32)
        try:
            for index, pixels in zip(indices, _decoded(dataset, data, indices), strict=True):
                volume[places[id(dataset)][index]] = _display(pixels, dataset)
        except InputError:
            raise
        except Exception as error:
            if syntax in uid.JPEG2000TransferSyntaxes:
                raise InputError(
                    f"its JPEG 2000 is damaged, or scrambled as in Zeiss's own exports; {STANDARD_EXPORT}"
                ) from error
            raise
    assert volume is not None
    if syntax.is_compressed and not volume.any():
        raise InputError(f"decoding its {syntax.name} gave only zeros; {STANDARD_EXPORT}")
    return volume


def _syntax(dataset: Dataset) -> uid.UID:
    syntax = uid.UID(dataset.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian)
    try:
        if syntax in THROUGH_ITK or get_decoder(syntax).is_available:
            return syntax
    except NotImplementedError:
        pass
    raise InputError(f"its compression, {syntax.name}, is not supported; {STANDARD_EXPORT}")


def _whole_pixel_data(dataset: Dataset, syntax: uid.UID) -> bytes:
    data = pixel_data(dataset)
    if not data:
        raise InputError("it has no pixels: they were removed, or the file is cut short")
    if not syntax.is_compressed:
        check_length(len(data), get_expected_length(dataset))
        return data
    _, *fragments = generate_fragments(data)
    held = sum(syntax == uid.RLELossless or fragment.startswith(PICTURE_OPENINGS) for fragment in fragments)
    if held > frame_count(dataset):
        raise InputError(f"it holds {held} frames where its header describes {frame_count(dataset)}")
    return data


def _decoded(dataset: Dataset, data: bytes, indices: list[int]) -> Iterable[np.ndarray]:
    syntax = _syntax(dataset)
    if syntax in THROUGH_ITK:
        encoded = list(generate_frames(data, number_of_frames=frame_count(dataset)))
        return (_through_itk(dataset, encoded[index]) for index in indices)
    options = as_pixel_options(dataset, pixel_keyword="PixelData", pixel_vr="OW" if dataset.BitsAllocated > 8 else "OB")
    return (get_decoder(syntax).as_array(data, index=index, **options)[0] for index in indices)


def _through_itk(dataset: Dataset, encoded: bytes) -> np.ndarray:
    """ITK reads only files, and fails on many an OCT header. So it gets a bare picture, without the patient."""
    import SimpleITK

    if not encoded.startswith(PICTURE_OPENINGS) or b"\xff\xd9" not in encoded[-8:]:
        raise InputError("a frame's JPEG is damaged or cut short")
    bare = dataset.group_dataset(0x0028)
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    for keyword in ("NumberOfFrames", "PixelSpacing", "RescaleSlope", "RescaleIntercept", "PhotometricInterpretation"):
        bare.pop(keyword, None)
    bare.PhotometricInterpretation = dataset.PhotometricInterpretation.replace("MONOCHROME1", "MONOCHROME2")
    bare.add_new("PixelData", "OB", encapsulate([encoded]))
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = _syntax(dataset)
    with tempfile.TemporaryDirectory() as folder:
        bare.save_as(file := Path(folder, "frame.dcm"), enforce_file_format=True)
        return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(str(file), imageIO="GDCMImageIO"))[0]


def _display(pixels: np.ndarray, dataset: Dataset) -> np.ndarray:
    if pixels.ndim == 3:
        return to_grey(pixels)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        return -1 - pixels if dataset.get("PixelRepresentation") else (1 << dataset.BitsStored) - 1 - pixels
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        raise InputError(f"its B-scans are in false colours; {STANDARD_EXPORT}")
    return pixels
