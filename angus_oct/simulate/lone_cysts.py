"""Round cysts that stand alone or in a small cluster, in a retina that may be dry otherwise."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.cysts import Cysts
from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import bell, ramp


def make_room_for_lone_cysts(retina: Retina, field: Field, present: Tensor) -> tuple[Tensor, Tensor]:
    """A cluster of up to five round cysts. Returns their spans, and their levels from the INL (0) to Henle's (1)."""
    chance, count = field.chance, 5
    radius = chance.log_uniform(0.04, 0.3) * chance.log_uniform(0.5, 1.3, count=count)
    order = torch.arange(count, device=radius.device)
    x = chance.normal(0.9) + (2 * radius).cumsum(2) * chance.uniform(0.9, 1.7) - radius - 0.4
    y = field.focus_y + radius * chance.normal(0.4, count=count)
    distance = field.distance_from(x, y, radius)
    height = (18 + radius * chance.log_uniform(130, 850) * chance.uniform(0.7, 1.2, count=count)).clamp(max=260)
    height = height * present * (order < chance.uniform(0.5, count))
    level = (chance.uniform(-0.4, 1.7) + chance.normal(0.25, count=count)).clamp(0, 1)
    room = height * bell(distance * radius, 1.2 * radius + 0.1) * chance.uniform(0.55, 0.95)
    for band, share in (("inl", 1 - level), ("henle", level)):
        retina.thickness[band] = retina.thickness[band] + (room * share).square().square().sum(2, keepdim=True) ** 0.25
    # A cyst in Henle's layer presses the OPL into the INL, and so hardly raises the surface.
    pressed = (room * level).amax(2, keepdim=True) * chance.uniform(0, 0.7)
    for band in ("inl", "ipl"):
        retina.thickness[band] = retina.thickness[band] - (pressed / 2).minimum(0.45 * retina.thickness[band])
    retina.damage = retina.damage.maximum(ramp(room.amax(2, keepdim=True), 0, chance.uniform(25, 120)))
    return height * (1 - distance.clamp(max=1) ** chance.uniform(2, 3.2)).sqrt(), level


def fill_lone_cysts(retina: Retina, field: Field, span: Tensor, level: Tensor) -> Cysts:
    chance, heights = field.chance, retina.heights()
    middle = torch.lerp(heights["inl"] + heights["opl"], heights["henle"] + heights["onl"], level) / 2
    turbidity = chance.uniform(0.04, 1.1).sqrt() * chance.uniform(0.85, 1.15, count=span.shape[2])
    retina.shadows.append(("elm", span.amax(2, keepdim=True) / 200 * chance.uniform(-0.25, 0.2)))
    return Cysts(
        top=(middle + span / 2).minimum(heights["rnfl"] - 12),
        bottom=(middle - span / 2).maximum(heights["elm"] + 8),
        brightness=retina.brightness["onl"] * turbidity,
    )
