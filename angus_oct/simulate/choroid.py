"""What lies under Bruch's membrane. Its dark vessels and bright sclera must not pass for a PED."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.painting import ramp, steps


def paint_choroid(retina: Retina, bruch: Tensor, field: Field, textures: Textures) -> Tensor:
    """Capillaries, then ever larger vessels, then the sclera, all fading with depth. In the disc, the nerve."""
    chance = field.chance
    below = (field.rows - bruch).mul_(field.axial_um)
    # A thick choroid is mostly wide, dark vessels, and the sclera behind it can look like Bruch's membrane.
    thick = chance.happens(0.25)
    thickness = torch.lerp(chance.log_uniform(35, 400), chance.uniform(200, 560), thick)
    thickness = thickness * (chance.uniform(0.05, 0.25) * field.noise(1.2)).exp()
    share = below / thickness
    vessels = torch.lerp(textures.medium, textures.coarse, ramp(below, 0, chance.log_uniform(60, 400)))
    vessels.addcmul_(textures.fine, chance.uniform(0, 0.45)).addcmul_(share.clamp(max=0.6), chance.uniform(0, 2))
    vessels.addcmul_(textures.upright, chance.uniform(0, 0.5))
    lumen = ramp(vessels.addcmul_(share.clamp(max=0.6), thick), chance.uniform(-1.2, 0.3), chance.uniform(0.6, 1.6))
    lumen.mul_(ramp(share, 1.1, 0.9)).mul_(ramp(below, 0, chance.uniform(8, 45)))
    lumen.mul_(-chance.uniform(0.15 + 0.25 * thick, 0.75 + 0.1 * thick) * (1 - retina.disc)).add_(1)

    stroma = chance.uniform(0.32, 0.68) * (chance.uniform(0.02, 0.14) * field.noise(0.5)).exp()
    capillaries = stroma * chance.uniform(0.55, 1.2)
    sclera = stroma * chance.uniform(0.7, 1.3 + 0.3 * thick)
    nerve = retina.brightness["rnfl"] * chance.uniform(0.6, 1) * (0.2 * field.noise(0.06)).exp()
    levels = torch.lerp(torch.cat([capillaries.clamp(max=0.6), stroma, sclera], 2), nerve, retina.disc)
    starts = torch.cat([0 * thickness, chance.uniform(8, 35) + 4 * field.noise(0.08), thickness], 2)
    image = steps(bruch + starts.clamp(min=0) / field.axial_um, levels.diff(prepend=0 * stroma), field.depth)
    with chance.aside():
        image.mul_(_inner_glow(below, field, textures).mul_(1 - retina.disc).add_(1))
    decay = below.clamp_(min=0).div_(-chance.log_uniform(130, 650)).exp_().add_(chance.uniform(0, 0.08))
    return image.mul_(decay).mul_(lumen)


def _inner_glow(below: Tensor, field: Field, textures: Textures) -> Tensor:
    """Mottled, bright stretches of the small vessels' layer, which end as sharply as a flat PED."""
    chance = field.chance
    stretches = ramp(field.noise(chance.log_uniform(0.15, 1)), chance.uniform(-1.5, 0.5), 1.2)
    bottom = chance.uniform(35, 130) * (0.25 * field.noise(0.2)).exp()
    layer = ramp(below, chance.uniform(0, 12), chance.uniform(14, 30)).mul_(ramp(below - bottom, 20, 0))
    mottled = (textures.fine * chance.uniform(0, 0.6)).add_(1)
    return layer.mul_(mottled).mul_(stretches * chance.happens(0.45) * chance.uniform(0.15, 0.7))
