"""The size at which a network should see a B-scan whose spacing is unknown. No measurement rests on this."""

import math

import torch
import torch.nn.functional as F

from angus_transforms._bscans import spread
from angus_transforms._hits import first_and_last
from angus_transforms.resize import Size

USUAL_SIZE, WIDE_COLUMNS = (512, 496), 768
USUAL_MM = 0.295  # what `retina_rows` finds in the median eye
THINNEST, THICKEST = 0.62, 1.9  # times that: from atrophy to an oedema that fills the scan
JUDGED_BSCANS, STRIPS, FINEST_ROWS = 5, 48, 512
TISSUE, PIGMENT = 0.35, 0.72  # of the way from a strip's background to its peak
ROWS_PER_ENERGY = 2.3


def estimated_size(size: Size, axial_mm: float, bscans: torch.Tensor | None) -> Size:
    """The size at which the retina in (B-scan, channel, lateral, axial) has about the pixels of `axial_mm`.

    Most pictures have their device's rows, or are a whole frame that was resized. Whichever makes the retina's
    thickness more usual is taken. Disease changes that thickness, so it decides alone only if neither is believable.
    """
    columns, rows = size
    frame = USUAL_SIZE[1] if rows < 400 else 512 if rows > 600 else rows
    fitting = [] if bscans is None else [rows * USUAL_MM / axial_mm / found for found in retina_rows(bscans)]
    if fitting:
        choices = [(candidate, fit) for candidate in (rows, frame) for fit in fitting]
        new_rows, fit = min(choices, key=lambda choice: abs(math.log(choice[0] / choice[1])))
        if not THINNEST <= new_rows / fit <= THICKEST:
            new_rows = round(fit if new_rows < fit else fit * math.sqrt(THICKEST))
    else:
        new_rows = frame if rows > 600 or max(size) < 400 else rows
    if columns > 800:
        return WIDE_COLUMNS, new_rows
    if columns < 480 and new_rows > rows:  # the picture was shrunk
        return min(max(round(columns * new_rows / rows), USUAL_SIZE[0]), WIDE_COLUMNS), new_rows
    return columns, new_rows


def retina_rows(bscans: torch.Tensor) -> list[float]:
    """Two estimates of the retina's thickness where it is rather thin, or none if nothing stands out.

    Its bright edges are misled by opacities in the vitreous, and its summed brightness by a dark retina.
    """
    lateral, axial = bscans.shape[-2:]
    rows = min(axial, FINEST_ROWS)
    strips = F.adaptive_avg_pool2d(spread(bscans, JUDGED_BSCANS).float().mean(1), (min(STRIPS, lateral), rows))
    window = rows // 200 * 2 + 1
    strips = F.avg_pool1d(strips.cpu().flatten(0, 1), window, 1, window // 2, count_include_pad=False)
    strips = (strips - strips.where(strips > 0, torch.nan).nanquantile(0.08, 1, keepdim=True)).nan_to_num(0)
    peaks = strips.amax(1, keepdim=True)
    strips = (strips / peaks)[(peaks > (peaks.median() / 2).clamp_min(1e-3))[:, 0]]
    if not len(strips):
        return []
    top, bottom = first_and_last(strips > TISSUE, -1)[0], first_and_last(strips > PIGMENT, -1)[1]
    edges, energy = (bottom - top + 1).float(), strips.clamp_min(0).square().sum(1)
    edges = edges[edges > edges.quantile(0.75) / 3]  # where the nerve fibres outshine all else, both edges are theirs
    return [float(found.quantile(0.35)) * axial / rows for found in (edges, ROWS_PER_ENERGY * energy)]
