"""What lies inside the layers and is painted over them: cysts, hyperreflective foci and blood vessels."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.diseases import Disease
from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.oedema import Cysts
from angus_oct.simulate.painting import blur, displace, ramp, spans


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


def paint_foci(
    image: Tensor,
    fluid: Tensor,
    retina: Retina,
    disease: Disease,
    tops: dict[str, Tensor],
    field: Field,
    textures: Textures,
) -> tuple[Tensor, Tensor]:
    """Dots that clump into exudates, most of all around the OPL. Returns the image and their opacity."""
    chance = field.chance
    lifted = ramp(retina.thickness["ped"] + retina.thickness["drusen"] + retina.thickness["srf"], 0, 80)
    density = chance.uniform(0.4, 1.4) * retina.damage.maximum(0.7 * lifted) + 0.3 * field.noise(0.6)
    exudates = chance.happens(0.45) * chance.uniform(0.5, 3.6) * ramp(field.noise(0.3) + retina.damage, 1, 2.3)
    pigment = ramp(retina.thickness["ped"] + retina.thickness["drusen"], 10, 60) * chance.uniform(0, 1.8)
    starts = torch.cat(
        [tops["gcl"], tops["inl"], tops["opl"] - 12 / field.axial_um, tops["rpe"] - 45 / field.axial_um], 2
    )
    ends = torch.cat(
        [tops["rpe"], tops["onl"], tops["henle"] + chance.uniform(10, 90) / field.axial_um, tops["rpe"]], 2
    )
    odds = torch.cat([6 + density, 0.25 + 0 * density, 0.15 + exudates, pigment], 2) * chance.happens(disease.foci)
    clumping = chance.uniform(0.3, 0.9)
    score = spans(starts, ends, odds * (1 - retina.disc), field.depth)
    # They line the walls of cysts and are rarer inside.
    score.addcmul_(fluid, (1 - fluid).mul_(chance.uniform(0, 5)).sub_(chance.uniform(0, 1.1)))
    score.addcmul_(field.texture(0.027, 15), clumping.cos()).addcmul_(textures.medium, clumping.sin())
    opacity = ramp(score, chance.uniform(8.6, 9.2), 9.8)
    return torch.lerp(image, chance.uniform(0.62, 1), opacity), opacity


def paint_vessels(image: Tensor, retina: Retina, tops: dict[str, Tensor], field: Field) -> Tensor:
    """Winding vessels under the ILM, which spare the fovea and cast shadows."""
    chance, count = field.chance, 14
    course = chance.uniform(-5.5, 5.5, count=count) + chance.normal(0.7, count=count) * field.y
    course = course + 0.25 * (field.y * chance.uniform(1, 3, count=count) + chance.uniform(0, 7, count=count)).sin()
    radius_mm = chance.log_uniform(0.01, 0.07, count=count) * (ramp(field.radius, 0.3, 2.5) + retina.disc + 1e-3)
    slant = chance.log_uniform(1, 2.2, count=count)
    chord = (1 - ((field.x - course) / (radius_mm * slant)).square()).clamp(min=0).sqrt() * radius_mm * 1000
    half = chord.amax(2, keepdim=True)
    middle = (tops["gcl"] + 8 / field.axial_um).maximum(tops["rnfl"] + half / field.axial_um)
    retina.shadows.append(("inl", (half / 45).clamp(max=1.2) * chance.uniform(0.15, 0.9)))
    inside = (field.rows - middle).abs_() < 0.8 * half / field.axial_um
    return torch.lerp(image, chance.uniform(0.45, 0.8), inside * 0.8)
