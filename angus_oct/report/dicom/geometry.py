"""Where the frames of a segmentation lie in the patient."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from angus_oct.io.formats.dicom_frames import PATIENT_TO_FUNDUS
from angus_oct.quantify.record import field_of
from angus_oct.report.dicom.origin import Origin

NOMINAL_NOTE = "The source gives no parallel frame positions in the patient, so the segmentation's are nominal."

_POSTERIOR = (0, 1, 0)


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """The source's own positions, if they make a stack. Otherwise nominal ones, with the scan's distances."""

    frame_of_reference: str
    orientation: np.ndarray
    positions: np.ndarray
    nominal: bool

    @classmethod
    def of(cls, origin: Origin, measurements: Mapping[str, Any]) -> Self:
        positions = _per_frame(origin, "PlanePositionSequence", "ImagePositionPatient", size=3)
        orientations = _per_frame(origin, "PlaneOrientationSequence", "ImageOrientationPatient", size=6)
        uid = origin.header.get("FrameOfReferenceUID")
        if uid and positions is not None and orientations is not None and _is_stack(positions, orientations):
            return cls(frame_of_reference=uid, orientation=orientations[0], positions=positions, nominal=False)

        field = field_of(measurements)
        fundus_axes = field.axes * (1, -1) if field else np.eye(2)
        lateral, across = fundus_axes @ PATIENT_TO_FUNDUS.T
        distances = field.positions_mm if field else np.arange(len(origin.frames))
        return cls(
            # Nominal positions must not pass for places among the source's real ones.
            frame_of_reference=uid if uid and positions is None else origin.uid("frame of reference"),
            orientation=np.r_[lateral, _POSTERIOR],
            positions=np.outer(distances, across),
            nominal=True,
        )


def _is_stack(positions: np.ndarray, orientations: np.ndarray) -> bool:
    normal = np.cross(orientations[0, :3], orientations[0, 3:])
    distinct = len(np.unique((positions @ normal).round(5))) == len(positions)
    return distinct and np.allclose(orientations, orientations[0], atol=1e-3) and abs(np.linalg.norm(normal) - 1) < 1e-3


def _per_frame(origin: Origin, group: str, keyword: str, *, size: int) -> np.ndarray | None:
    """A functional group's numbers for every B-scan, or None unless every one has them."""
    rows = [frame.get(group, keyword) for frame in origin.frames]
    return np.array(rows, dtype=float) if all(np.shape(row) == (size,) for row in rows) else None
