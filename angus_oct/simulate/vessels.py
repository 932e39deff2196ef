"""Retinal vessels, which wind under the ILM, spare the fovea and cast shadows."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import bell, ramp

COUNT = 18


def add_vessels(retina: Retina, field: Field) -> Tensor:
    """Returns half the height of the vessel in each column, in µm."""
    chance = field.chance
    course = chance.uniform(-5.5, 5.5, count=COUNT) + chance.normal(0.7, count=COUNT) * field.y
    course = course + 0.25 * (field.y * chance.uniform(1, 3, count=COUNT) + chance.uniform(0, 7, count=COUNT)).sin()
    radius_mm = chance.log_uniform(0.008, 0.07, count=COUNT) * (ramp(field.radius, 0.3, 2.5) + retina.disc + 1e-3)
    across = (field.x - course) / (radius_mm * chance.log_uniform(1, 2.4, count=COUNT))
    half = 1000 * ((1 - across.square()).clamp(min=0).sqrt() * radius_mm).amax(2, keepdim=True)

    # A large vessel raises the ILM and dents the layers below it.
    bulge = 1000 * (bell(across, 1.8) * (radius_mm - 0.015).clamp(min=0)).amax(2, keepdim=True)
    dent = (bulge * chance.uniform(0, 0.012)).clamp(max=0.6)
    displaced = dent * (retina.thickness["gcl"] + retina.thickness["ipl"] + retina.thickness["inl"])
    retina.scale(("gcl", "ipl", "inl"), 1 - dent)
    retina.thickness["rnfl"] = retina.thickness["rnfl"] + displaced + bulge * chance.uniform(0, 0.5)

    loss = (half / 45).clamp(max=1.2) * chance.uniform(0.15, 0.9)
    early = chance.uniform()
    retina.shadows += [("inl", loss * early), ("henle", loss * (1 - early))]
    return half


def paint_vessels(image: Tensor, half_um: Tensor, tops: dict[str, Tensor], field: Field) -> Tensor:
    chance, half = field.chance, half_um / field.axial_um
    middle = (tops["gcl"] + (8 + 14 * field.noise(0.3)) / field.axial_um).maximum(tops["rnfl"] + half)
    inside = (field.rows - middle).abs_() < chance.uniform(0.7, 1) * half + 2 * (half > 0)
    return torch.lerp(
        image, chance.uniform(0.45, 0.85), inside * (field.rows > tops["rnfl"]) * chance.uniform(0.4, 0.9)
    )
