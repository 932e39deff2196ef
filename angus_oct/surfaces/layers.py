"""Between surfaces and layer maps.

A surface is the row coordinate of a pixel edge: layer k holds the rows r with surface[k - 1] <= r + 0.5 < surface[k].
"""

import torch

SURFACE_NAMES = (
    "ILM",
    "RNFL-GCL",
    "GCL-IPL",
    "IPL-INL",
    "INL-OPL",
    "OPL-HFL",
    "BMEIS",
    "IS/OSJ",
    "IB-OPR",
    "IB-RPE",
    "OB-RPE",
)
LAYER_NAMES = ("RNFL", "GCL", "IPL", "INL", "OPL", "ONL", "IS/OS", "OS", "OPR", "RPE")


def surfaces_to_layers(surfaces: torch.Tensor, depth: int) -> torch.Tensor:
    """Ordered surfaces (11, lateral[, B-scan]) as uint8 (1, lateral, depth[, B-scan]): 1 to 10, and 0 outside.

    A column whose surfaces are NaN has no retina.
    """
    first_rows = (surfaces.as_subclass(torch.Tensor) - 0.5).ceil().nan_to_num(0).clamp(0, depth).long().movedim(0, 1)
    layers = torch.zeros(len(first_rows), depth + 1, *first_rows.shape[2:], dtype=torch.uint8, device=surfaces.device)
    layers.scatter_add_(1, first_rows, torch.ones_like(first_rows, dtype=torch.uint8)).cumsum_(1)
    return layers[None, :, :depth] % len(surfaces)


def layers_to_surfaces(layers: torch.Tensor) -> torch.Tensor:
    """A layer map (1, lateral, axial[, B-scan]) as surfaces (11, lateral[, B-scan]); NaN where a column has no retina.

    The layers' thicknesses are stacked under the retina's top, so the surfaces are ordered even if the map is not.
    """
    columns = layers.as_subclass(torch.Tensor)[0]
    present, top = (columns > 0).max(1)
    thicknesses = [(columns == layer).sum(1, dtype=torch.int16) for layer in range(1, len(SURFACE_NAMES))]
    return torch.where(present, torch.stack([top, *thicknesses]).cumsum(0).float(), torch.nan)
