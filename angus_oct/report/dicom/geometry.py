"""Where the frames of a segmentation lie in the patient."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from angus_oct.io.formats.dicom_geometry import PATIENT_TO_FUNDUS, orientations_of, positions_of
from angus_oct.quantify.record import field_of
from angus_oct.report.dicom.origin import Origin

NOMINAL_POSITIONS = "The source gives no distinct frame positions in the patient, so the segmentation's are nominal."
NOMINAL_REFERENCE = "The source has no frame of reference, so the segmentation's is nominal."

_POSTERIOR = (0, 1, 0)


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """Each frame's orientation and position: the source's own, wherever it has them, since viewers compare the two.

    Attributes:
        stacked: the positions, or nominal ones if the frames make no stack along the first one's normal.
        note: what is nominal.
    """

    frame_of_reference: str
    orientations: np.ndarray
    positions: np.ndarray
    stacked: np.ndarray
    note: str | None

    @classmethod
    def of(cls, origin: Origin, measurements: Mapping[str, Any]) -> Self:
        count, field = len(origin.frames), field_of(measurements)
        lateral, across = (field.axes * (1, -1) if field else np.eye(2)) @ PATIENT_TO_FUNDUS.T
        orientations = orientations_of(origin.frames)
        if orientations is None:
            orientations = np.tile(np.r_[lateral, _POSTERIOR], (count, 1))
        normal = np.cross(orientations[0, :3], orientations[0, 3:])
        distances = field.positions_mm if field and len(field.positions_mm) == count else np.arange(count)
        nominal = np.outer(distances, -normal if normal @ across < -0.5 else normal)

        own, uid = positions_of(origin.frames), origin.header.get("FrameOfReferenceUID")
        is_parallel = np.allclose(orientations, orientations[0], atol=1e-3)
        places = own @ normal if own is not None and is_parallel else own
        note = None if uid else NOMINAL_REFERENCE
        if own is None or places is None or len(np.unique(places.round(5), axis=0)) < count:
            uid = uid if own is None else None  # nominal positions must not pass for places among real ones
            own, note = nominal, NOMINAL_POSITIONS
        return cls(
            frame_of_reference=uid or origin.uid("frame of reference"),
            orientations=orientations,
            positions=own,
            stacked=own if is_parallel else nominal,
            note=note,
        )

    @property
    def is_parallel(self) -> bool:
        return bool(np.allclose(self.orientations, self.orientations[0], atol=1e-3))
