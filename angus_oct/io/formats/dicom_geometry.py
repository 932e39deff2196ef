"""How DICOM frames lie: on the localizer, in the patient, and for a viewer. Converters fill these fields in at will."""

from dataclasses import replace

import numpy as np
from pydicom import Dataset, uid

from angus_oct.io.formats.dicom_files import Frame
from angus_oct.io.formats.placement import LPS_TO_RAS, placement_of
from angus_oct.io.geometry import Layout, lay_out, stack
from angus_oct.io.scan import Pattern

# DICOM's codes for scan patterns (CID 4272).
PATTERN_CODES: dict[Pattern, str] = {"raster": "128280", "line": "128281", "radial": "128282", "circle": "128284"}
PATTERNS: dict[str, Pattern] = {code: pattern for pattern, code in PATTERN_CODES.items()} | {
    "128283": "radial",  # cross
    "128285": "circle",  # concentric circles
    "128287": "radial",  # circles and radial lines
    "128288": "radial",  # grid
}
PATIENT_TO_FUNDUS = np.array([[1, 0], [0, 0], [0, -1]])  # from (left, posterior, superior)


def frame_layout(frames: list[Frame]) -> Layout:
    """The localizer's word comes first. The distance is in mm, from the positions alone."""
    order = list(range(len(frames)))
    codes = frames[0].dataset.get("ScanPatternTypeCodeSequence") or [Dataset()]
    declared = "circle" if frames[0].is_curved else PATTERNS.get(codes[0].get("CodeValue"))
    if declared in ("circle", "radial") or (declared == "line" and len(frames) > 1):
        return Layout(order=order, pattern=declared)

    located, placed = on_localizer(frames), _in_patient(frames)
    if located is None or (placed and placed.pattern == "radial"):
        return placed or Layout(order=order, pattern=declared)
    located = replace(located, distance=None, length=None)
    if placed and placed.steps and located.steps and placed.order == located.order:
        agree = np.allclose(placed.steps, located.steps, atol=0.25, rtol=0)
        return replace(located, distance=placed.distance, steps=placed.steps if agree else located.steps)
    return located


def localizer_paths(frames: list[Frame]) -> np.ndarray | None:
    """Each frame's points on the localizer, as (frame, point, 2) in its pixels' x and y."""
    values = [frame.get("OphthalmicFrameLocationSequence", "ReferenceCoordinates") for frame in frames]
    size = np.size(values[0])
    if size < 4 or size % 2 or any(np.size(value) != size for value in values):
        return None
    paths = np.array(values, float).reshape(len(frames), -1, 2)[..., ::-1]
    return paths if np.isfinite(paths).all() and paths.any() else None


def on_localizer(frames: list[Frame]) -> Layout | None:
    """In the localizer's pixels, whose size this file does not give."""
    paths = localizer_paths(frames)
    if paths is None or frames[0].is_curved:
        return None
    layout = lay_out(paths[:, 0], paths[:, -1], rounding=0 if (paths % 1).any() else 1)
    return layout if layout.pattern else None


def positions_of(frames: list[Frame]) -> np.ndarray | None:
    return _vectors(frames, "PlanePositionSequence", "ImagePositionPatient", length=3)


def orientations_of(frames: list[Frame]) -> np.ndarray | None:
    """The directions of each frame's rows and columns, unless one lacks them or has no two that span a plane."""
    cosines = _vectors(frames, "PlaneOrientationSequence", "ImageOrientationPatient", length=6)
    if cosines is None or not np.allclose(
        np.linalg.norm(np.cross(cosines[:, :3], cosines[:, 3:]), axis=1), 1, atol=0.01
    ):
        return None
    return cosines


def is_converted(frames: list[Frame]) -> bool:
    """Whether the frames bear OCT-Converter's marks. It counts positions upwards, whatever the true order."""
    positions, orientations = positions_of(frames), orientations_of(frames)
    return (
        list(frames[0].dataset.get("ImageType") or [])[:2] == ["DERIVED", "SECONDARY"]
        and (orientations is not None and bool((orientations == [1, 0, 0, 0, 1, 0]).all()))
        and (positions is not None and not positions[:, :2].any() and bool((positions[:, 2] >= 0).all()))
    )


def runs_forwards(frames: list[Frame]) -> bool:
    """Whether the header says that the rows go from the back of the eye to the front."""
    orientations = orientations_of(frames)
    return orientations is not None and bool((orientations[:, 4] < -0.9).all())


def viewer_placement(frames: list[Frame]) -> tuple[float, ...] | None:
    """The affine as ITK builds it: frames follow one another along their normal, in either direction."""
    positions, orientations, (lateral, axial) = positions_of(frames), orientations_of(frames), frames[0].pixel_spacing
    if positions is None or orientations is None or not (lateral and axial) or _are_fanned(orientations):
        return None
    along, down = orientations[0].reshape(2, 3)
    normal, step = np.cross(along, down), 1.0
    if len(frames) > 1:
        offsets = positions @ normal
        step = np.sign(offsets[-1] - offsets[0]) * (stack(offsets).distance or 0)
    dataset = frames[0].dataset
    is_one_tomogram = dataset is frames[-1].dataset and dataset.SOPClassUID == uid.OphthalmicTomographyImageStorage
    if is_one_tomogram and "ImageOrientationPatient" not in dataset:
        along, down, normal = np.eye(3)  # for this kind of image, ITK 5 overlooks the functional groups' orientation
    affine = np.eye(4)
    affine[:3] = np.column_stack([along * lateral, down * axial, normal * step, positions[0]])
    return placement_of(LPS_TO_RAS @ affine)


def _in_patient(frames: list[Frame]) -> Layout | None:
    positions, orientations = positions_of(frames), orientations_of(frames)
    if orientations is not None and _are_fanned(orientations):
        return Layout(order=list(range(len(frames))), pattern="radial")
    if positions is None or (len(frames) > 1 and not np.ptp(positions, axis=0).any()):
        return None
    in_patient = orientations is not None and (np.abs(orientations[:, 4]) > 0.9).all() and not is_converted(frames)
    if orientations is not None and in_patient and np.ptp(positions[:, 1]) < 1e-3:
        starts = positions @ PATIENT_TO_FUNDUS
        return replace(lay_out(starts, starts + orientations[:, :3] @ PATIENT_TO_FUNDUS), length=None)
    if len(frames) == 1:
        return None
    # These are not the patient's axes, and only the distances mean something.
    axis = np.linalg.svd(positions - positions.mean(axis=0), full_matrices=False).Vh[0]
    offsets = positions @ (axis * np.sign(axis[np.abs(axis).argmax()]))
    return stack(-offsets if (np.diff(offsets) < 0).all() else offsets)


def _are_fanned(orientations: np.ndarray) -> bool:
    return bool(np.ptp(orientations, axis=0).max() > 0.1)


def _vectors(frames: list[Frame], group: str, keyword: str, *, length: int) -> np.ndarray | None:
    values = [frame.get(group, keyword) for frame in frames]
    return np.array(values, float) if all(np.shape(value) == (length,) for value in values) else None
