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

from angus_oct.io.view import View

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
        placement: the first three rows of the RAS affine that a viewer reads from the file, right or wrong. It says
            nothing about anatomy or size, and only lets results lie on top of their scan.
        view: how the scan was turned or cut out of the file's array, if it was. Results are written on that array.
        overridden: the fields in which the user's values replaced the header's.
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
    view: View | None = None
    overridden: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, scan: torch.Tensor) -> Self:
        """The information that a reader attached. A tensor from elsewhere has none."""
        fields = json.loads(getattr(scan, "meta", {}).get(INFO_KEY, "{}"))
        fields.update({key: tuple(value) for key, value in fields.items() if isinstance(value, list)})
        if fields.get("view"):
            fields["view"] = View.from_json(fields["view"])
        return cls(**fields)

    @property
    def affine(self) -> np.ndarray:
        """From the scan's indices to RAS space. An unknown spacing stands as 1, a pixel size that no OCT has."""
        affine = self.stored_affine @ self.view.matrix if self.view else self.stored_affine
        affine[:3, :3] /= np.linalg.norm(affine[:3, :3], axis=0)
        affine[:3, :3] *= [mm or 1 for mm in self.spacing_mm]
        return affine

    @property
    def stored_affine(self) -> np.ndarray:
        """From the indices of the file's array to RAS space. A file without a geometry gets the scan's spacing."""
        if self.placement:
            return np.vstack([np.reshape(self.placement, (3, 4)), [0, 0, 0, 1]])
        return np.diag([*(mm or 1.0 for mm in self.stored_spacing_mm), 1])

    @property
    def stored_spacing_mm(self) -> Spacing:
        """The spacing in the order of the file's axes."""
        first, second, third = np.argsort(self.view.axes) if self.view else range(3)
        return self.spacing_mm[first], self.spacing_mm[second], self.spacing_mm[third]

    def warn(self, *messages: str) -> Self:
        return replace(self, warnings=(*self.warnings, *messages))

    def attach(self, pixels: np.ndarray | torch.Tensor) -> MetaTensor:
        """Make a scan of (1, lateral, axial, B-scan) pixels, without copying them."""
        affine = torch.from_numpy(self.affine)
        meta = {INFO_KEY: json.dumps(asdict(self)), "filename_or_obj": self.source or self.name}
        return MetaTensor(torch.as_tensor(pixels).as_subclass(torch.Tensor), affine=affine, meta=meta)
