"""Label maps from the rows at which the bands begin."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import BANDS, Retina
from angus_oct.simulate.diseases import LESION_NAMES
from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import steps
from angus_transforms.runs import PED_WIDTH_MM, run_lengths

THINNEST_LESION_UM = 7
# Graders draw a cyst's outline slightly outside the middle of its blurred edge.
FLUID_FROM = 0.35


def label_layers(surfaces: Tensor, depth: int) -> Tensor:
    """`surfaces` is (B-scan, lateral, surface)."""
    count = surfaces.shape[2]
    return _label(surfaces, torch.arange(1, count + 1, device=surfaces.device) % count, depth)


def label_lesions(retina: Retina, tops: dict[str, Tensor], fluid: Tensor, foci: Tensor, field: Field) -> Tensor:
    """`fluid` and `foci` are the share of each pixel that they fill."""
    value = {name: index for index, name in enumerate(LESION_NAMES, 1)}
    bands = BANDS[BANDS.index("srf") :]
    found = {band: value.get(band, 0) * (retina.thickness[band] > THINNEST_LESION_UM) for band in bands}
    # Only its width tells a PED from a druse.
    lifted = (retina.thickness["drusen"] + retina.thickness["ped"])[..., 0] > THINNEST_LESION_UM
    wide = run_lengths(lifted) * field.lateral_mm[..., 0] >= PED_WIDTH_MM
    found["drusen"] = found["ped"] = (lifted * torch.where(wide, value["ped"], value["drusen"]))[..., None]
    values = list(found.values())
    labels = _label(torch.cat([tops[band] for band in bands], 2), torch.cat(values, 2), field.depth)
    labels.masked_fill_((foci > 0.5) & (labels == 0), value["hrf"])
    return labels.masked_fill_(fluid > FLUID_FROM, value["irf"])


def _label(edges: Tensor, values: Tensor, depth: int) -> Tensor:
    """Give each pixel the value of the last edge at or above its middle."""
    rises = values.diff(prepend=torch.zeros_like(values[..., :1]))
    return steps((edges - 0.5).ceil(), rises.float(), depth).to(torch.uint8)
