"""Carry a volume's place in a viewer's space from the scan to its results. See `ScanInfo.placement`."""

import numpy as np


def placement_of(ras_affine: np.ndarray) -> tuple[float, ...] | None:
    rows = ras_affine[:3].astype(float)
    if not np.isfinite(rows).all() or np.linalg.matrix_rank(rows[:, :3]) < 3:
        return None
    rows[:, :3] /= np.linalg.norm(rows[:, :3], axis=0)
    return None if np.allclose(rows, np.eye(3, 4)) else tuple(rows.ravel().tolist())
