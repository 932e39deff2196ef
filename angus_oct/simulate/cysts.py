"""Cysts, from spans in each column to pixels."""

from dataclasses import dataclass

import torch
from torch import Tensor

from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.painting import blur, displace, ramp, spans


@dataclass(frozen=True, kw_only=True)
class Cysts:
    """Spans of fluid, each tensor (B-scan, lateral, spans): their ends in µm above Bruch's membrane, and brightness."""

    top: Tensor
    bottom: Tensor
    brightness: Tensor


def paint_cysts(
    image: Tensor, cysts: list[Cysts], tops: dict[str, Tensor], field: Field, textures: Textures
) -> tuple[Tensor, Tensor]:
    """Returns the image, and how much of each pixel is fluid."""
    chance = field.chance
    top = tops["choroid"] - torch.cat([row.top for row in cysts], 2) / field.axial_um
    bottom = tops["choroid"] - torch.cat([row.bottom for row in cysts], 2) / field.axial_um
    brightness = torch.cat([row.brightness for row in cysts], 2)
    painted = [spans(top, bottom, values, field.depth) for values in (torch.ones_like(brightness), brightness)]

    # Spans alone would give every cyst upright walls and a smooth outline.
    ragged = chance.uniform(0.1, 1)
    lateral = textures.coarse * (chance.uniform(0.004, 0.022) / field.lateral_mm)
    lateral.addcmul_(textures.medium, ragged * 0.008 / field.lateral_mm)
    axial = textures.upright * (ragged * 6 / field.axial_um)
    cover, brightness = displace(torch.stack(painted, 1), lateral, axial).unbind(1)
    brightness = brightness / cover.clamp(min=0.01)
    cover = cover.clamp(0, 1) * ((field.rows > tops["rnfl"] + 1) & (field.rows < tops["elm"]))

    # Strands of tissue cross the fluid and soften its edge. Graders draw around them.
    softness = chance.log_uniform(0.3, 2)
    onset = chance.uniform(-0.5, 2.5)
    strands = ramp(textures.upright, onset, onset + 1.8).mul_(-chance.uniform(0.2, 1)).add_(1)
    opacity = blur(cover, 0.6 * softness, 1.3 * softness)
    image = image.addcmul((brightness - image).mul_(cover > 0.01), opacity * strands)
    return image, opacity
