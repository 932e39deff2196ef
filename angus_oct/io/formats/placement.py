"""Carry a volume's place in a viewer's space from the scan to its results. See `ScanInfo.placement`."""

import numpy as np

from angus_oct.io.scan import ScanInfo


def placement_of(ras_affine: np.ndarray) -> tuple[float, ...] | None:
    rows = ras_affine[:3].astype(float)
    if not np.isfinite(rows).all() or np.linalg.matrix_rank(rows[:, :3]) < 3:
        return None
    rows[:, :3] /= np.linalg.norm(rows[:, :3], axis=0)
    return None if np.allclose(rows, np.eye(3, 4)) else tuple(rows.ravel().tolist())


def ras_affine(info: ScanInfo) -> np.ndarray:
    affine = np.eye(4)
    if info.placement:
        affine[:3] = np.reshape(info.placement, (3, 4))
    affine[:3, :3] *= [mm or 1 for mm in info.spacing_mm]
    return affine
