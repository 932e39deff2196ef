"""Decode the frames of DICOM files, compressed or not."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_fragments, get_frame
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.pixels.utils import get_expected_length

from angus_oct.errors import InputError
from angus_oct.io.formats import dicom_jpeg
from angus_oct.io.formats.binary import check_length
from angus_oct.io.formats.dicom_files import Frame, frame_count, pixel_data
from angus_oct.io.formats.pixels import to_grey

STANDARD_EXPORT = "export the scan from the device or its archive as standard, uncompressed DICOM"
PICTURE_OPENINGS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")


def decode(frames: list[Frame]) -> np.ndarray:
    datasets = {id(frame.dataset): frame.dataset for frame in frames}
    # Before the volume is allocated, so that a header alone cannot claim the memory.
    data = {key: _whole_pixel_data(dataset) for key, dataset in datasets.items()}
    is_uint8 = all(one.BitsAllocated == 8 and not one.get("PixelRepresentation") for one in datasets.values())
    first, syntaxes = frames[0].dataset, set(map(_syntax, datasets.values()))
    volume = np.empty((len(frames), first.Rows, first.Columns), np.uint8 if is_uint8 else np.float32)
    try:
        for index, pixels in _decoded(frames, data):
            volume[index] = _display(pixels, frames[index].dataset)
    except InputError:
        raise
    except Exception as error:
        if syntaxes & set(uid.JPEG2000TransferSyntaxes):
            raise InputError(
                f"its JPEG 2000 is damaged, or scrambled as in Zeiss's own exports; {STANDARD_EXPORT}"
            ) from error
        raise
    if _syntax(first).is_compressed and not volume.any():
        raise InputError(f"decoding its {_syntax(first).name} gave only zeros; {STANDARD_EXPORT}")
    return volume


def _syntax(dataset: Dataset) -> uid.UID:
    syntax = uid.UID(dataset.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian)
    try:
        if syntax in dicom_jpeg.SYNTAXES or get_decoder(syntax).is_available:
            return syntax
    except NotImplementedError:
        pass
    raise InputError(f"its compression, {syntax.name}, is not supported; {STANDARD_EXPORT}")


def _whole_pixel_data(dataset: Dataset) -> bytes:
    syntax, data = _syntax(dataset), pixel_data(dataset)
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


def _decoded(frames: list[Frame], data: dict[int, bytes]) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame's index and pixels."""
    jpegs: dict[int, tuple[Dataset, bytes]] = {}
    for index, (dataset, number) in enumerate(frames):
        if _syntax(dataset) in dicom_jpeg.SYNTAXES:
            jpegs[index] = dataset, get_frame(data[id(dataset)], number - 1, number_of_frames=frame_count(dataset))
        else:
            vr = "OW" if dataset.BitsAllocated > 8 else "OB"
            options = as_pixel_options(dataset, pixel_keyword="PixelData", pixel_vr=vr)
            yield index, get_decoder(_syntax(dataset)).as_array(data[id(dataset)], index=number - 1, **options)[0]
    if jpegs:
        yield from zip(jpegs, dicom_jpeg.decode_jpegs(jpegs.values()), strict=True)


def _display(pixels: np.ndarray, dataset: Dataset) -> np.ndarray:
    if pixels.ndim == 3:
        return to_grey(pixels)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        return -1 - pixels if dataset.get("PixelRepresentation") else (1 << dataset.BitsStored) - 1 - pixels
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        raise InputError(f"its B-scans are in false colours; {STANDARD_EXPORT}")
    return pixels
