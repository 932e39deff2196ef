"""How much there is of one thing in a scan: a class, a layer or the whole retina."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from angus_oct.quantify.etdrs import ByRegion, Grid
from angus_oct.quantify.field import Field

NL_PER_MM3 = 1000
UM_PER_MM = 1000


@dataclass(frozen=True, kw_only=True)
class Extent:
    """What every quantity is worked out from. A figure that needs more than is known is None.

    Attributes:
        heights: the en-face map of pixels per A-scan. A thickness is NaN where it is unknown.
        area: what the total volume is taken over.
        count: the connected parts, if they were counted.
    """

    heights: np.ndarray
    lateral_mm: float | None
    axial_mm: float | None
    area: Field | Grid | None
    grid: Grid | None
    count: int | None = None

    @property
    def volume_nl(self) -> float | None:
        return self.area.integrate(self.heights) * self.axial_mm * NL_PER_MM3 if self.area and self.axial_mm else None

    @property
    def bscan_areas_mm2(self) -> np.ndarray | None:
        return self.heights.sum(axis=1) * self.lateral_mm * self.axial_mm if self.lateral_mm and self.axial_mm else None

    @property
    def area_mm2(self) -> float | None:
        return None if (areas := self.bscan_areas_mm2) is None else float(areas.sum())

    @cached_property
    def volumes_nl(self) -> ByRegion | None:
        return self.grid.integrals(self.heights * self.axial_mm * NL_PER_MM3) if self.grid and self.axial_mm else None

    @cached_property
    def means_um(self) -> ByRegion | None:
        return self.grid.means(self.heights * self.axial_mm * UM_PER_MM) if self.grid and self.axial_mm else None
