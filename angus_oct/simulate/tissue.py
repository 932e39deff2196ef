"""The stack of bands as pixels, and the share of the light that reaches each pixel."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import BANDS, Retina
from angus_oct.simulate.choroid import paint_choroid
from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.painting import ramp, spans, steps


def paint_bands(retina: Retina, tops: dict[str, Tensor], field: Field, textures: Textures) -> Tensor:
    """The layers and the choroid, mottled as tissue is."""
    chance = field.chance
    # Nerve fibres and photoreceptors reflect like mirrors, so they dim where they slope.
    for band, dull in (("rnfl", "ipl"), ("ez", "os")):
        slope = torch.gradient(tops[band], dim=1)[0].abs() * field.axial_um / field.lateral_mm
        steep = ramp(field.smooth(slope, 3 * field.lateral_mm), 30, 350)
        retina.fade((band,), retina.brightness[dull], steep * chance.uniform())
    edges = torch.cat([tops[band] for band in (*BANDS, "choroid")], 2)
    brightness = torch.cat([retina.brightness[band].expand_as(field.x) for band in BANDS], 2)
    image = spans(edges[..., :-1], edges[..., 1:], brightness, field.depth)
    image *= (field.rows - tops["ped"]).clamp_(min=0).mul_(-field.axial_um / chance.log_uniform(140, 900)).exp_()
    image += paint_choroid(retina, tops["choroid"], field, textures)

    inner = (retina.damage * chance.uniform(0.2, 1) + chance.uniform(0, 0.25)).maximum(retina.disc)
    outer = ramp(retina.thickness["shrm"] + retina.thickness["ped"] + 0.1 * retina.thickness["srf"], 0, 30)
    outer = outer * chance.uniform(0.2, 1.5)
    starts, ends = torch.cat([tops["rnfl"], tops["iz"]], 2), torch.cat([tops["elm"], tops["bruch"]], 2)
    patches = textures.medium.mul(chance.uniform(0.05, 0.15)).addcmul_(textures.upright, chance.uniform(0.02, 0.16))
    mottle = spans(starts, ends, torch.cat([inner, outer], 2), field.depth).mul_(patches)
    # Fibrous tissue lies in sheets, with dark clefts between them.
    fibrous = torch.cat([tops["shrm"], tops["ped"]], 2), torch.cat([tops["rpe"], tops["bruch"]], 2)
    sheets = _along(field.texture(0.3, 17), (tops["shrm"] + tops["bruch"]) / 2)
    mottle.addcmul_(spans(*fibrous, chance.uniform(-0.1, 0.26, count=2).clamp(min=0), field.depth), sheets)
    mottle.addcmul_(textures.fine, chance.uniform(0.025, 0.075) * (1 + 0.6 * retina.damage))
    return image.mul_(mottle.exp_())


def _along(texture: Tensor, rows: Tensor) -> Tensor:
    """Shift each column, so that level streaks follow these rows."""
    depth = texture.shape[2]
    return texture.gather(2, (torch.arange(depth, device=rows.device) - rows.long()) % depth)


def transmission(retina: Retina, tops: dict[str, Tensor], foci: Tensor, field: Field) -> Tensor:
    rows = torch.cat([tops[band] for band, _ in retina.shadows], 2)
    losses = torch.cat([loss for _, loss in retina.shadows], 2)
    # A single dot casts no shadow.
    behind_foci = foci.cumsum(2).mul_(field.axial_um).sub_(14).clamp_(0, 130)
    return steps(rows, losses, field.depth).addcmul_(behind_foci, field.chance.uniform(0.002, 0.012)).neg_().exp_()
