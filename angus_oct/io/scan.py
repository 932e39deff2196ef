"""The scan contract: what every reader gives and every later step may rely on.

A scan is a `MetaTensor` of shape (1, lateral, axial, B-scan) with the vitreous at axial index 0. What is known about
it travels as a `ScanInfo`, stored in the metadata as JSON so that it survives MONAI's collation.
"""

import json
from dataclasses import asdict, dataclass, replace
from typing import Literal, Self

import numpy as np
import torch
from monai.data import MetaTensor

Laterality = Literal["L", "R"]
Direction = Literal["L", "R", "S", "I"]
Pattern = Literal["raster", "line", "radial", "circle"]
Spacing = tuple[float | None, float | None, float | None]

INFO_KEY = "oct"


@dataclass(frozen=True, kw_only=True)
class ScanInfo:
    """What is known about a scan. `None` means unknown, and is never replaced by a guess.

    Attributes:
        name: the name of the scan's result folder.
        source: the file or folder that it was read from.
        spacing_mm: lateral, axial and between B-scans.
        positions_mm: where each B-scan lies along the third axis, increasing. Gaps show here.
        lateral_direction: the patient's side (left, right, superior, inferior) towards which the lateral index grows.
        bscan_direction: the same for the B-scan index.
        acquired: ISO 8601 date and time.
        patient_key: a digest that tells patients apart without naming them.
        placement: the first three rows of the file's RAS affine, its axes scaled to length 1. It says nothing about
            anatomy, and only lets results lie on top of their scan in a viewer.
    """

    name: str = "scan"
    source: str | None = None
    spacing_mm: Spacing = (None, None, None)
    positions_mm: tuple[float, ...] | None = None
    pattern: Pattern | None = None
    laterality: Laterality | None = None
    lateral_direction: Direction | None = None
    bscan_direction: Direction | None = None
    region: Literal["macula", "disc"] | None = None
    acquired: str | None = None
    device: str | None = None
    patient_key: str | None = None
    placement: tuple[float, ...] | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, scan: torch.Tensor) -> Self:
        """The information that a reader attached. A tensor from elsewhere has none."""
        fields = json.loads(getattr(scan, "meta", {}).get(INFO_KEY, "{}"))
        fields.update({key: tuple(value) for key, value in fields.items() if isinstance(value, list)})
        return cls(**fields)

    @property
    def affine(self) -> np.ndarray:
        """From indices to a viewer's RAS space. An unknown spacing stands as 1, a pixel size that no OCT has."""
        affine = np.eye(4)
        if self.placement:
            affine[:3] = np.reshape(self.placement, (3, 4))
        affine[:3, :3] *= [mm or 1 for mm in self.spacing_mm]
        return affine

    def warn(self, *messages: str) -> Self:
        return replace(self, warnings=(*self.warnings, *messages))

    def attach(self, pixels: np.ndarray | torch.Tensor) -> MetaTensor:
        """Make a scan of (1, lateral, axial, B-scan) pixels, without copying them."""
        affine = torch.from_numpy(self.affine)
        meta = {INFO_KEY: json.dumps(asdict(self)), "filename_or_obj": self.source or self.name}
        return MetaTensor(torch.as_tensor(pixels).as_subclass(torch.Tensor), affine=affine, meta=meta)
