"""All eleven surfaces, from the clearest to the faintest, each search bounded by those before it."""

import numpy as np
import torch

from angus_oct.surfaces.band import pool_columns, stretch_columns
from angus_oct.surfaces.inner import find_ilm, find_inner_surfaces
from angus_oct.surfaces.outer import find_outer_complex, find_outer_surfaces
from angus_transforms import ResampleBScans

COLUMNS_POOLED = 2


def find_surfaces(scan: torch.Tensor) -> torch.Tensor:
    """The surfaces (11, lateral[, B-scan]) of a healthy retina in a rescaled scan (1, lateral, axial[, B-scan]).

    They are ordered row coordinates on the scan's own grid, whatever its spacing.
    """
    _, lateral, depth, *bscans = scan.shape
    resampled = ResampleBScans()(scan).as_subclass(torch.Tensor)[0].float().cpu().numpy()
    columns, rows = resampled.shape[:2]
    pixels = pool_columns(resampled.reshape(columns, rows, -1).transpose(2, 0, 1), COLUMNS_POOLED)

    outer = find_outer_surfaces(pixels, find_outer_complex(pixels))
    ilm = find_ilm(pixels, outer[0])
    surfaces = np.stack([ilm, *find_inner_surfaces(pixels, ilm, outer[0]), *outer])

    surfaces = stretch_columns(surfaces, lateral, COLUMNS_POOLED * lateral / columns) * (depth / rows)
    ordered = np.maximum.accumulate(surfaces).clip(0, depth)
    return torch.from_numpy(ordered).transpose(1, 2).reshape(-1, lateral, *bscans).to(scan.device)
