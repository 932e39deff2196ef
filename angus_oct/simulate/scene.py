"""The one path from a field of view to labelled B-scans."""

from dataclasses import dataclass

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import BANDS, SURFACE_BANDS, Retina, normal_retina
from angus_oct.simulate.chance import Chance
from angus_oct.simulate.choroid import paint_choroid
from angus_oct.simulate.degeneration import add_atrophy, add_disorder, add_hole, add_membrane, add_swelling
from angus_oct.simulate.detachments import add_detachments
from angus_oct.simulate.devices import Device
from angus_oct.simulate.diseases import LESION_NAMES, Disease
from angus_oct.simulate.export import export
from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.inclusions import paint_cysts, paint_foci, paint_vessels
from angus_oct.simulate.oedema import add_oedema
from angus_oct.simulate.optics import acquire
from angus_oct.simulate.painting import ramp, spans, steps
from angus_oct.simulate.vitreous import paint_vitreous

THINNEST_LESION_UM = 7
CPU_PIXELS, GPU_PIXELS = 2**21, 2**26


@dataclass(frozen=True, kw_only=True)
class Simulated:
    """B-scans and their exact labels.

    Attributes:
        image: float (count, 1, lateral, axial) in [0, 1], as a device exports it.
        lesions: uint8 of the same shape: 0, then `LESION_NAMES` from 1.
        layers: uint8 of the same shape: 0 outside the retina, and 1 to 10 inside.
        surfaces: float (count, 11, lateral) rows of pixel edges, from the ILM to Bruch's membrane.
    """

    image: Tensor
    lesions: Tensor
    layers: Tensor
    surfaces: Tensor


def render(field: Field, *, diseases: tuple[Disease, ...], devices: tuple[Device, ...], noise: Chance) -> Simulated:
    """Give each eye one of the diseases, and scan it with one of the devices."""
    with torch.autocast(field.x.device.type, enabled=False):
        disease, device = field.chance.choose(diseases), field.chance.choose(devices)
        retina = normal_retina(field)
        add_swelling(retina, field, disease)
        add_atrophy(retina, field, disease)
        membrane = add_membrane(retina, field, disease)
        add_detachments(retina, field, disease)
        cysts = add_oedema(retina, field, disease, room=add_hole(retina, field, disease))
        add_disorder(retina, field, disease)
        tops = retina.tops(_bruch_depth(retina, field, device), field.axial_um)

        textures = Textures.draw(field)
        image = _paint_bands(retina, tops, field, textures)
        image = paint_vessels(image, retina, tops, field)
        image, fluid = paint_cysts(image, cysts, tops, field, textures)
        image, foci = paint_foci(image, fluid, retina, disease, tops, field, textures)
        image += paint_vitreous(tops["gap"], membrane, field, textures)
        image *= _transmission(retina, tops, foci, field)

        surfaces = torch.cat([tops[band] for band in SURFACE_BANDS], 2)
        image = export(acquire(image, tops["choroid"], field, device, noise), surfaces, field, device, noise)
        return Simulated(
            image=image[:, None],
            lesions=_label_lesions(retina, tops, fluid > 0.35, foci > 0.5, field)[:, None],
            layers=_label(surfaces, torch.arange(1, 12, device=image.device) % 11, field.depth)[:, None],
            surfaces=surfaces.transpose(1, 2),
        )


def pass_sizes(count: int, size: tuple[int, int], device: torch.device) -> list[int]:
    """How many B-scans to render at a time: what stays near a processor's cache, or keeps a GPU busy."""
    most = max(1, (CPU_PIXELS if device.type == "cpu" else GPU_PIXELS) // (size[0] * size[1]))
    return [min(most, count - start) for start in range(0, count, most)]


def concatenate(parts: list[Simulated]) -> Simulated:
    return Simulated(**{name: torch.cat([getattr(part, name) for part in parts]) for name in vars(parts[0])})


def _bruch_depth(retina: Retina, field: Field, device: Device) -> Tensor:
    """Tilt and bend the eye wall, and place it in the frame."""
    chance, frame = field.chance, field.depth * field.axial_um
    x = field.x - field.x.mean(1, keepdim=True)
    tilt = chance.normal(65) * x + chance.normal(20) * field.y
    bend = (chance.normal(10) + chance.log_uniform(2, 60)) * (x.square() + 0.5 * field.y.square())
    wall = device.uneven * (tilt - bend + chance.uniform(0, 22) * field.noise(1.6)) * (frame / 1900).clamp(max=1)
    wall = wall + retina.sag
    if not field.framed:
        return wall + frame * chance.uniform(0.58, 0.66)
    highest = (wall - torch.stack(list(retina.thickness.values())).sum(0)).amin(1, keepdim=True)
    room = frame - (wall - retina.sag).amax(1, keepdim=True) + highest
    return wall - highest + room * chance.uniform(0.03, 0.8)


def _paint_bands(retina: Retina, tops: dict[str, Tensor], field: Field, textures: Textures) -> Tensor:
    """The layers and the choroid, mottled as tissue is."""
    chance = field.chance
    # Nerve fibres and photoreceptors reflect like mirrors, so they dim where they slope.
    for band, dull in (("rnfl", "ipl"), ("ez", "os")):
        slope = torch.gradient(tops[band], dim=1)[0].abs() * field.axial_um / field.lateral_mm
        retina.fade(
            (band,),
            retina.brightness[dull],
            ramp(field.smooth(slope, 3 * field.lateral_mm), 30, 350) * chance.uniform(),
        )
    edges = torch.cat([tops[band] for band in (*BANDS, "choroid")], 2)
    brightness = torch.cat([retina.brightness[band].expand_as(field.x) for band in BANDS], 2)
    image = spans(edges[..., :-1], edges[..., 1:], brightness, field.depth)
    image *= (field.rows - tops["ped"]).clamp_(min=0).mul_(-field.axial_um / chance.log_uniform(140, 900)).exp_()
    image += paint_choroid(retina, tops["choroid"], field, textures)

    inner = (retina.damage * chance.uniform(0.2, 1) + chance.uniform(0, 0.25)).maximum(retina.disc)
    outer = ramp(retina.thickness["shrm"] + retina.thickness["ped"], 0, 30) * chance.uniform(0.2, 1.5)
    starts, ends = torch.cat([tops["rnfl"], tops["shrm"]], 2), torch.cat([tops["elm"], tops["bruch"]], 2)
    patches = textures.medium.mul(chance.uniform(0.05, 0.15)).addcmul_(textures.upright, chance.uniform(0.02, 0.16))
    mottle = spans(starts, ends, torch.cat([inner, outer], 2), field.depth).mul_(patches)
    mottle.addcmul_(textures.fine, chance.uniform(0.025, 0.075) * (1 + 0.6 * retina.damage))
    return image.mul_(mottle.exp_())


def _transmission(retina: Retina, tops: dict[str, Tensor], foci: Tensor, field: Field) -> Tensor:
    rows = torch.cat([tops[band] for band, _ in retina.shadows], 2)
    losses = torch.cat([loss for _, loss in retina.shadows], 2)
    # A single dot casts no shadow.
    behind_foci = foci.cumsum(2).mul_(field.axial_um).sub_(14).clamp_(0, 130)
    return steps(rows, losses, field.depth).addcmul_(behind_foci, field.chance.uniform(0.002, 0.012)).neg_().exp_()


def _label(edges: Tensor, values: Tensor, depth: int) -> Tensor:
    """Give each pixel the value of the last edge at or above its middle."""
    rises = values.diff(prepend=torch.zeros_like(values[..., :1]))
    return steps((edges - 0.5).ceil(), rises.float(), depth).to(torch.uint8)


def _label_lesions(retina: Retina, tops: dict[str, Tensor], fluid: Tensor, foci: Tensor, field: Field) -> Tensor:
    value = {name: index for index, name in enumerate(LESION_NAMES, 1)}
    bands = BANDS[BANDS.index("srf") :]
    values = [value.get(band, 0) * (retina.thickness[band] > THINNEST_LESION_UM) for band in bands]
    labels = _label(torch.cat([tops[band] for band in bands], 2), torch.cat(values, 2), field.depth)
    return labels.masked_fill_(foci, value["hrf"]).masked_fill_(fluid, value["irf"])
