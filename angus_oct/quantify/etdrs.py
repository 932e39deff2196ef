"""The ETDRS grid: circles of 1, 3 and 6 mm, the two rings cut along the diagonals."""

import numpy as np

from angus_oct.quantify.field import Field, Point

RADII_MM = (0.5, 1.5, 3.0)
SECTORS = ("C0", "N1", "S1", "T1", "I1", "N2", "S2", "T2", "I2")
RINGS = {"inner": SECTORS[1:5], "outer": SECTORS[5:]}
DISCS = {"1mm": SECTORS[:1], "3mm": SECTORS[:5], "6mm": SECTORS}
MIN_COVERAGE = 0.9

ByRegion = dict[str, float | None]

_REGIONS = {**{sector: (sector,) for sector in SECTORS}, **RINGS, **DISCS}
_SECTOR_AREAS_MM2 = np.repeat(np.pi * np.diff(np.square([0, *RADII_MM])) / [1, 4, 4], [1, 4, 4])
_STRIP_MM = 0.01
_REACH_IN_STEPS = 1.5  # a gap of up to two B-scans still counts as covered


def nasal_sign(field: Field, laterality: str | None) -> int | None:
    """+1 if the nose is to the right of the fundus picture, -1 if to the left, None if that is unknown."""
    return {"R": 1, "L": -1}.get(laterality or "") if field.oriented else None


class Grid:
    """Sums and means of en-face maps by sector, ring and central disc.

    A B-scan's slab can be a quarter as wide as the central circle, so it is cut into thin strips and shared between
    the sectors by area. A region is None if less than `MIN_COVERAGE` of it was seen, and so are the quadrants when
    the directions are unknown.

    Args:
        within: only this rectangle counts, as `Field.bounds` gives it.
    """

    def __init__(
        self, field: Field, *, centre: Point, laterality: str | None, within: np.ndarray | None = None
    ) -> None:
        nasal = nasal_sign(field, laterality)
        self._regions = _REGIONS if nasal else {name: _REGIONS[name] for name in (SECTORS[0], *RINGS, *DISCS)}

        slabs = np.diff(field.edges_mm)
        counts = np.ceil(slabs / _STRIP_MM).astype(int)
        bscan = np.repeat(np.arange(len(slabs)), counts)
        strips = (slabs / counts)[bscan]
        across = field.edges_mm[0] + np.cumsum(strips) - strips / 2
        right, up = field.to_fundus(field.columns_mm, across[:, None], centre=centre)

        area = np.broadcast_to(strips[:, None] * field.lateral_mm, right.shape)
        if within is not None:
            (left, bottom), (right_edge, top) = within
            area = area * ((left <= right) & (right <= right_edge) & (bottom <= up) & (up <= top))
        near_a_bscan = np.abs(across - field.positions_mm[bscan]) <= _REACH_IN_STEPS * field.step_mm

        shape = (len(SECTORS) + 1, len(slabs), field.columns)
        sector = _sector_index(right * (nasal or 1), up)
        cells = ((sector * shape[1] + bscan[:, None]) * shape[2] + np.arange(shape[2])).ravel()
        self._area, self._seen = (
            np.bincount(cells, weights.ravel(), minlength=np.prod(shape)).reshape(shape[0], -1)
            for weights in (area, area * near_a_bscan[:, None])
        )

    def integrate(self, values: np.ndarray) -> float:
        """The integral of a map, inside the grid and out."""
        return float((self._area @ values.ravel()).sum())

    def integrals(self, values: np.ndarray) -> ByRegion:
        """The integral of a map over each region, in its unit × mm²."""
        sums = self._area @ values.ravel()
        covered = self._covered(self._seen.sum(axis=1))
        return {name: float(sums[covered[name]].sum()) if name in covered else None for name in _REGIONS}

    def means(self, values: np.ndarray) -> ByRegion:
        """The mean of a map over each region. Where it is NaN, the region was not seen."""
        sums, areas = self._seen @ np.nan_to_num(values).ravel(), self._seen @ np.isfinite(values).ravel()
        covered = self._covered(areas)
        return {
            name: float(sums[covered[name]].sum() / areas[covered[name]].sum()) if name in covered else None
            for name in _REGIONS
        }

    def _covered(self, seen_mm2: np.ndarray) -> dict[str, list[int]]:
        """The regions that were seen well enough, each with the indices of its sectors."""
        regions = {name: [SECTORS.index(sector) for sector in sectors] for name, sectors in self._regions.items()}
        return {
            name: indices
            for name, indices in regions.items()
            if seen_mm2[indices].sum() >= MIN_COVERAGE * _SECTOR_AREAS_MM2[indices].sum()
        }


def _sector_index(nasal: np.ndarray, superior: np.ndarray) -> np.ndarray:
    """Each point's place in `SECTORS`, or one past the last for a point outside the grid."""
    ring = np.searchsorted(np.square(RADII_MM), nasal**2 + superior**2)
    quadrant = np.where(np.abs(nasal) >= np.abs(superior), 2 * (nasal < 0), 1 + 2 * (superior < 0))
    return np.clip(4 * ring - 3 + quadrant * (ring > 0), 0, len(SECTORS))
