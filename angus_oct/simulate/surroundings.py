"""The vitreous above the retina and the choroid below it, whose dark spaces are no lesions."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.painting import ramp, spans


def paint_vitreous(tops: dict[str, Tensor], membrane: Tensor, field: Field, textures: Textures) -> Tensor:
    """Haze, floaters, a hyaloid that has detached wholly or around the fovea, and the epiretinal membrane."""
    chance, surface = field.chance, tops["gap"]
    attached_radius = chance.uniform(-1.5, 1.2)
    lift = (field.radius - attached_radius).clamp(min=0)
    lift = chance.log_uniform(25, 450) * (lift * chance.uniform(0.3, 1.2)).clamp(max=3).sin()
    lift = lift * (1 + 0.2 * field.noise(1.0))
    hyaloid = (field.smooth(surface, chance.uniform(0.15, 0.35)) - lift / field.axial_um).minimum(surface)
    detached = chance.happens(0.4)
    sheet = detached * chance.uniform(0.12, 0.45) * (1 + 0.3 * field.noise(0.3)).clamp(min=0)
    haze = chance.uniform(0.02, 0.1) + chance.happens(0.25) * chance.uniform(0, 0.13) * ramp(field.noise(1.5), -1.5, 1)
    sheet_top = hyaloid - chance.uniform(6, 18) / field.axial_um
    image = spans(
        torch.cat([torch.zeros_like(surface), sheet_top, surface - 7 / field.axial_um], 2),
        torch.cat([torch.lerp(surface, sheet_top, detached), hyaloid, surface], 2),
        torch.cat([haze, sheet, membrane], 2),
        field.depth,
    )
    floaters = ramp(textures.coarse.add(textures.fine, alpha=0.5), chance.uniform(2.3, 5.5), 6.0)
    floaters.mul_(chance.happens(0.3) * (field.rows < surface - 10))
    return image.add_(floaters).clamp_(max=0.9)


def paint_choroid(retina: Retina, tops: dict[str, Tensor], field: Field, textures: Textures) -> Tensor:
    """Capillaries, then ever larger vessels, then the sclera, all fading with depth. In the disc, the nerve."""
    chance = field.chance
    below = (field.rows - tops["choroid"]).mul_(field.axial_um)
    thickness = chance.uniform(90, 420) * (1 + 0.12 * field.noise(1.2))
    share = below / thickness
    vessels = torch.lerp(textures.medium, textures.coarse, ramp(share, 0, chance.uniform(0.3, 0.8)))
    lumen = ramp(vessels.add_(share.clamp(max=0.6)), chance.uniform(-1.2, 0.3), chance.uniform(0.6, 1.6))
    lumen.mul_(ramp(share, 1.1, 0.9)).mul_(ramp(below, 5, 35)).mul_(chance.uniform(0.15, 0.65) * (1 - retina.disc))
    decay = below.clamp(min=0).div_(-chance.log_uniform(130, 480)).exp_().add_(chance.uniform(0, 0.1))
    stroma = torch.lerp(chance.uniform(0.33, 0.58), retina.brightness["rnfl"] * 0.9, retina.disc)
    return decay.mul_(stroma).mul_(lumen.neg_().add_(1)).mul_(below.div_(field.axial_um).add_(0.5).clamp_(0, 1))
