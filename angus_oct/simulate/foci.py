"""Hyperreflective foci: dots that clump into exudates, most of all around the OPL."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.diseases import Disease
from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.painting import ramp, spans


def paint_foci(
    image: Tensor,
    fluid: Tensor,
    retina: Retina,
    disease: Disease,
    tops: dict[str, Tensor],
    field: Field,
    textures: Textures,
) -> tuple[Tensor, Tensor]:
    """A focus is where noise lifts a score over a threshold. Returns the image and the opacity of the foci."""
    chance = field.chance
    lifted = ramp(retina.thickness["ped"] + retina.thickness["drusen"] + retina.thickness["srf"], 0, 80)
    density = chance.uniform(0.4, 1.4) * retina.damage.maximum(0.7 * lifted) + 0.3 * field.noise(0.6)
    exudates = chance.happens(0.45) * chance.uniform(0.5, 3.6) * ramp(field.noise(0.3) + retina.damage, 1, 2.3)
    pigment = ramp(retina.thickness["ped"] + retina.thickness["drusen"], 10, 60) * chance.uniform(0, 1.8)
    zones = [  # from, to, and what the zone adds to the score
        (tops["gcl"], tops["rpe"], 6 + density),
        (tops["inl"], tops["onl"], torch.full_like(density, 0.25)),
        (tops["opl"] - 12 / field.axial_um, tops["henle"] + chance.uniform(10, 90) / field.axial_um, 0.15 + exudates),
        (tops["rpe"] - 45 / field.axial_um, tops["rpe"], pigment),
    ]
    starts, ends, odds = (torch.cat(column, 2) for column in zip(*zones, strict=True))
    clumping = chance.uniform(0.3, 0.9)
    score = spans(starts, ends, odds * chance.happens(disease.foci) * (1 - retina.disc), field.depth)
    # They line the walls of cysts and are rarer inside.
    score.addcmul_(fluid, (1 - fluid).mul_(chance.uniform(0, 5)).sub_(chance.uniform(0, 1.1)))
    score.addcmul_(field.texture(0.027, 15), clumping.cos()).addcmul_(textures.medium, clumping.sin())
    opacity = ramp(score, chance.uniform(8.6, 9.2), 9.8)
    return torch.lerp(image, chance.uniform(0.62, 1), opacity), opacity
