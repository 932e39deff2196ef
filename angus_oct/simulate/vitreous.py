"""What floats above the retina. None of the dark spaces that it encloses is a lesion."""

import torch
from torch import Tensor

from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.painting import bell, ramp, spans


def paint_vitreous(surface: Tensor, membrane: Tensor, field: Field, textures: Textures) -> Tensor:
    """`surface` is the row at which the retina begins, and `membrane` the brightness of what lies on it."""
    chance = field.chance
    hyaloid = _hyaloid(surface, field)
    detached = chance.happens(0.4)
    sheet_top = hyaloid - chance.log_uniform(6, 60) / field.axial_um
    sheet = detached * chance.log_uniform(0.12, 0.65) * (1 + 0.3 * field.noise(0.3)).clamp(min=0)
    haze = chance.uniform(0.02, 0.1) + chance.happens(0.3) * chance.uniform(0, 0.16) * ramp(field.noise(1.5), -1.5, 1)
    # A young eye's gel clings to the retina as a grey coat, under a dark pocket.
    coat = chance.happens(0.3) * chance.uniform(0.04, 0.24)
    coat_top = surface - chance.log_uniform(12, 110) * ramp(field.radius + field.noise(1.0), -0.5, 3) / field.axial_um
    image = spans(
        torch.cat([torch.zeros_like(surface), sheet_top, coat_top, surface - 7 / field.axial_um], 2),
        torch.cat(
            [torch.lerp(surface, sheet_top, detached.maximum(chance.happens(0.4))), hyaloid, surface, surface], 2
        ),
        torch.cat([haze, sheet, coat.expand_as(haze), membrane], 2),
        field.depth,
    )
    return image.addcmul_(_opacities(field, textures), ramp(field.rows, surface - 4, surface - 25)).clamp_(max=0.9)


def _hyaloid(surface: Tensor, field: Field) -> Tensor:
    """The row of the back of the gel, which has detached wholly or still holds on to the fovea."""
    chance = field.chance
    free = (field.radius - chance.uniform(-1.5, 1.2)).clamp(min=0) * chance.uniform(0.3, 1.2)
    lift = chance.log_uniform(25, 700) * free.clamp(max=3).sin() * (1 + 0.2 * field.noise(1.0))
    return (field.smooth(surface, chance.uniform(0.15, 0.35)) - lift / field.axial_um).minimum(surface)


def _opacities(field: Field, textures: Textures) -> Tensor:
    """Clouds of blood or floaters, curling strands, and the streaky echo of a bright retina."""
    chance = field.chance
    billows = field.texture(0.7, 260)
    lumps = textures.coarse.mul(chance.uniform(0.1, 0.8)).addcmul_(textures.fine, chance.uniform(0.1, 0.6))
    onset = chance.uniform(-0.3, 2.5)
    image = ramp(lumps.add_(billows), onset, onset + 2).mul_(chance.happens(0.35) * chance.log_uniform(0.1, 0.7))
    strands = ramp(billows.sub_(chance.uniform(0.5, 2)).abs_(), chance.uniform(0.04, 0.15), 0.0)
    image.addcmul_(strands, chance.happens(0.12) * chance.uniform(0.1, 0.4))
    echo = chance.happens(0.3) * chance.uniform(0.1, 0.35) * ramp(field.noise(1.2) + 0.4 * field.noise(0.04), -0.5, 1.5)
    reach = bell(field.rows / field.depth - chance.uniform(-0.1, 0.3).clamp(min=0), chance.log_uniform(0.012, 0.18))
    return image.addcmul_(textures.medium.mul(0.2).add_(1).mul_(echo), reach)
