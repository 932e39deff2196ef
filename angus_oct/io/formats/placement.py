"""Carry a volume's place in a viewer's space from the scan to its results. See `ScanInfo.placement`."""

import numpy as np

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])


def placement_of(ras_affine: np.ndarray) -> tuple[float, ...] | None:
    rows = ras_affine[:3].astype(float)
    if not np.isfinite(rows).all() or np.linalg.matrix_rank(rows[:, :3]) < 3:
        return None
    return tuple(rows.ravel().tolist())
