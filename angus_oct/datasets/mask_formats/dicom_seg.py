"""DICOM Segmentation objects: binary, fractional and label maps."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.pixels import iter_pixels

from angus_oct.datasets.mask_formats.drawing import Drawing, Segment, draw_segments
from angus_oct.errors import InputError
from angus_oct.io.formats.dicom_files import Frame, frame_count
from angus_oct.io.formats.placement import LPS_TO_RAS
from angus_oct.io.header import check_size


def read(header: Dataset, scans: Sequence[Sequence[Frame]], *, between_mm: float | None) -> Drawing:
    """A segmentation on the frames that it refers to, or else where its own positions put it.

    Args:
        scans: the frames of the DICOM scans that it may belong to. Empty if the scan has another format.
        between_mm: the scan's distance between B-scans, for a segmentation that does not give its own.
    """
    dataset = dcmread(header.filename)
    frames = [Frame(dataset, number + 1) for number in range(frame_count(dataset))]
    bscans, count, affine = _on_source_frames(frames, scans) or _by_position(frames, between_mm)
    shape = (dataset.Columns, dataset.Rows, count)
    check_size(shape)

    described = {int(item.SegmentNumber): item for item in dataset.SegmentSequence if item.SegmentNumber}
    voxels = {number: [np.empty(0, int)] for number in described}
    for frame, bscan, pixels in zip(frames, bscans, _pixels(dataset), strict=True):
        for number, marked in _segments_in(frame, pixels):
            voxels[number].append(marked + bscan * pixels.size)
    segments = [
        Segment(str(item.get("SegmentLabel") or ""), number, np.concatenate(voxels[number]))
        for number, item in described.items()
    ]
    return draw_segments(segments, shape=shape, affine=affine)


def _on_source_frames(frames: list[Frame], scans: Sequence[Sequence[Frame]]) -> tuple[list[int], int, None] | None:
    sources = [(frame.get("DerivationImageSequence", "SourceImageSequence") or [Dataset()])[0] for frame in frames]
    places = [(source.get("ReferencedSOPInstanceUID"), source.get("ReferencedFrameNumber") or 1) for source in sources]
    for scan in scans:
        bscans = {(frame.dataset.get("SOPInstanceUID"), frame.number): index for index, frame in enumerate(scan)}
        # A frame that names a multi-frame instance, but none of its frames, says nothing.
        numbered = frame_count(scan[0].dataset) == 1 or all("ReferencedFrameNumber" in source for source in sources)
        if numbered and all(isinstance(place[1], int) and place in bscans for place in places):
            same_pixels = sources[0].get("SpatialLocationsPreserved") == "YES" or _same_grid(frames[0], scan[0])
            return ([bscans[place] for place in places], len(scan), None) if same_pixels else None
    space = frames[0].dataset.get("FrameOfReferenceUID")
    if scans and not any(space and scan[0].dataset.get("FrameOfReferenceUID") == space for scan in scans):
        raise InputError("the segmentation was made for another scan: it refers to other DICOM images")
    return None


def _same_grid(frame: Frame, source: Frame) -> bool:
    own, its = (one.get("PlaneOrientationSequence", "ImageOrientationPatient") for one in (frame, source))
    sizes = {(one.dataset.Rows, one.dataset.Columns) for one in (frame, source)}
    return len(sizes) == 1 and (own is None or its is None or np.allclose(own, its, atol=1e-3))


def _by_position(frames: list[Frame], between_mm: float | None) -> tuple[list[int], int, np.ndarray]:
    positions = [frame.get("PlanePositionSequence", "ImagePositionPatient") for frame in frames]
    orientation = frames[0].get("PlaneOrientationSequence", "ImageOrientationPatient")
    lateral_mm, axial_mm = frames[0].pixel_spacing
    if None in positions or orientation is None or not (lateral_mm and axial_mm):
        raise InputError("the segmentation gives no positions; give the DICOM scan that it was made for as the image")
    along, down = np.reshape(np.array(orientation, float), (2, 3))
    normal = np.cross(along, down)
    offsets = np.array(positions, float) @ normal
    step = abs(float(frames[0].get("PixelMeasuresSequence", "SpacingBetweenSlices") or between_mm or 0))
    step = step or min(np.diff(np.unique(offsets.round(5))), default=1)
    steps = (offsets - offsets.min()) / step
    if np.abs(steps - steps.round()).max() > 0.25:
        raise InputError("the segmentation's frames are unevenly spaced; give its own DICOM scan as the image")
    affine = np.eye(4)
    affine[:3] = np.c_[along * lateral_mm, down * axial_mm, normal * step, np.array(positions[offsets.argmin()], float)]
    return steps.round().astype(int).tolist(), round(steps.max()) + 1, LPS_TO_RAS @ affine


def _pixels(dataset: Dataset) -> Iterator[np.ndarray]:
    if dataset.BitsAllocated != 1 or dataset.file_meta.TransferSyntaxUID.is_compressed:
        yield from iter_pixels(dataset)
        return
    # Frames of single bits need not start on a byte, which pydicom allows for only when it unpacks all at once.
    packed, size = np.frombuffer(dataset.PixelData, np.uint8), dataset.Rows * dataset.Columns
    for start in range(0, size * frame_count(dataset), size):
        bits = np.unpackbits(packed[start // 8 : (start + size + 7) // 8], bitorder="little")
        yield bits[start % 8 :][:size].reshape(dataset.Rows, dataset.Columns).view(bool)


def _segments_in(frame: Frame, pixels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    kind = frame.dataset.SegmentationType
    if kind == "LABELMAP":
        yield from ((int(number), np.flatnonzero(pixels == number)) for number in np.unique(pixels[pixels != 0]))
        return
    marked = pixels > frame.dataset.MaximumFractionalValue / 2 if kind == "FRACTIONAL" else pixels
    yield int(frame.get("SegmentIdentificationSequence", "ReferencedSegmentNumber")), np.flatnonzero(marked)
