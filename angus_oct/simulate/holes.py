"""Macular holes. The dark space in and under one is open to the vitreous, so it is no fluid."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import BANDS, Retina
from angus_oct.simulate.diseases import Disease
from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import bell, ramp

INNER_RETINA, OUTER_RETINA = BANDS[: BANDS.index("elm")], BANDS[BANDS.index("elm") : BANDS.index("hole")]


def add_hole(retina: Retina, field: Field, disease: Disease) -> tuple[Tensor, Tensor]:
    """A hole through part of the retina, or through all of it with rounded edges that lift off the RPE.

    Returns the share of the retina that is left in each column, and how far the hole's cuff swells there.
    """
    chance = field.chance
    present, through = chance.happens(disease.hole), chance.happens(0.7)
    radius = 0.6 * chance.log_uniform(0.01, 1) ** 0.5
    beyond = torch.hypot(field.x, field.y - field.focus_y) - radius
    wall = ramp(beyond, 0.0, chance.uniform(0.12, 0.55))
    lost = present * (1 - (wall * (2 - wall)) ** 0.6) * chance.uniform(0.4, 0.95).maximum(through)
    retina.scale(INNER_RETINA, 1 - lost)
    retina.scale(OUTER_RETINA, 1 - lost * through)

    overhang = ramp(beyond, chance.uniform(0.1, 0.6), 0.0) ** chance.uniform(0.8, 1.6) * 160 * chance.uniform().square()
    lift = present * through * (beyond > 0) * (overhang + lost * chance.uniform(100, 320))
    retina.thickness["hole"], retina.brightness["hole"] = lift, chance.uniform(0.02, 0.1)
    retina.fade(("ez", "os", "iz"), chance.uniform(0.3, 0.6), ramp(lift, 0, 30))
    retina.shadows.append(("rpe", -0.25 * lost))
    cuff = present * bell(beyond.clamp(min=0), chance.uniform(0.4, 1.1)) * chance.uniform(0, 1.7)
    return 1 - lost, cuff
