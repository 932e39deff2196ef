"""Where a superpixel lies in the retina, and what lies around it."""

import torch
from torch.nn import functional as F

from angus_oct.anomaly.band import Band

USUAL_THICKNESS = 0.3  # a quantile of the columns, low enough that swelling seldom reaches it
CELL = 4  # pixels a side
AVERAGED_CELLS, REACHED_CELLS = (11, 7), (5, 3)  # lateral and axial


def places_of(band: Band, centres: torch.Tensor) -> torch.Tensor:
    """The height above the retina's bottom and the depth below its top of (count, 2) centres.

    The unit is this retina's usual thickness, so that a wrong or unknown spacing does not look like swelling.
    """
    columns, rows = centres.unbind(1)
    thickness = band.retina.count_nonzero(1)
    depth = rows - band.retina.byte().argmax(1)[columns]
    usual = thickness[thickness > 0].float().quantile(USUAL_THICKNESS)
    return torch.stack([thickness[columns] - depth, depth], 1) / usual


def pool_neighbours(values: torch.Tensor, retina: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    """The highest local mean of a band's (lateral, rows) values near each centre, within the retina.

    The mean removes what is only speckle. It also falls off at a lesion's rim, which the maximum makes up for.
    """
    cells = F.avg_pool2d(torch.stack([values * retina, retina.float()]), CELL, ceil_mode=True, divisor_override=1)
    sums, areas = F.avg_pool2d(cells, AVERAGED_CELLS, 1, _half(AVERAGED_CELLS), divisor_override=1)
    means = sums / areas.clamp_min(1)
    highest = F.max_pool2d(means.where(cells[1] > 0, -torch.inf)[None], REACHED_CELLS, 1, _half(REACHED_CELLS))[0]
    return torch.maximum(means, highest)[(centres // CELL).unbind(1)]


def _half(window: tuple[int, int]) -> tuple[int, int]:
    return window[0] // 2, window[1] // 2
