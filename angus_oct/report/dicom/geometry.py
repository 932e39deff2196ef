"""Where the frames of a segmentation lie in the patient."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydicom import Dataset

from angus_oct.quantify.measurements import field_of
from angus_oct.report.dicom.origin import Origin

NOMINAL_NOTE = "The source gives no parallel frame positions in the patient, so the segmentation's are nominal."

_PATIENT_VECTORS = {"L": (1, 0, 0), "R": (-1, 0, 0), "S": (0, 0, 1), "I": (0, 0, -1)}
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
        sides = (
            (measurements["lateral_direction"], measurements["bscan_direction"]) if field and field.oriented else "LS"
        )
        lateral, across = (np.array(_PATIENT_VECTORS[side]) for side in sides)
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
    rows = [_look_up(header, frame, group, keyword) for header, frame in origin.frames]
    try:
        return np.array(rows, dtype=float).reshape(len(rows), size)
    except ValueError:
        return None


def _look_up(header: Dataset, frame: int, group: str, keyword: str) -> Any:
    own = (header.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    for groups in [*own, *(header.get("SharedFunctionalGroupsSequence") or [])]:
        if groups.get(group):
            return groups[group][0].get(keyword)
    return header.get(keyword)
