"""The one path from a field of view to labelled B-scans."""

from dataclasses import dataclass

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import SURFACE_BANDS, Retina, normal_retina
from angus_oct.simulate.chance import Chance
from angus_oct.simulate.cysts import paint_cysts
from angus_oct.simulate.degeneration import add_atrophy, add_disorder, add_membrane, add_swelling
from angus_oct.simulate.detachments import add_detachments
from angus_oct.simulate.devices import Device
from angus_oct.simulate.diseases import Disease
from angus_oct.simulate.export import export
from angus_oct.simulate.field import Field, Textures
from angus_oct.simulate.foci import paint_foci
from angus_oct.simulate.holes import add_hole
from angus_oct.simulate.labels import label_layers, label_lesions
from angus_oct.simulate.oedema import add_oedema
from angus_oct.simulate.optics import acquire
from angus_oct.simulate.tissue import paint_bands, transmission
from angus_oct.simulate.vessels import add_vessels, paint_vessels
from angus_oct.simulate.vitreous import paint_vitreous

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
        vessels = add_vessels(retina, field)
        add_swelling(retina, field, disease)
        add_atrophy(retina, field, disease)
        membrane = add_membrane(retina, field, disease)
        add_detachments(retina, field, disease)
        room, cuff = add_hole(retina, field, disease)
        cysts = add_oedema(retina, field, disease, room=room, cuff=cuff)
        add_disorder(retina, field, disease)
        bruch = _bruch_depth(retina, field, device)
        tops = {band: (bruch - height) / field.axial_um for band, height in retina.heights().items()}

        textures = Textures.draw(field)
        image = paint_bands(retina, tops, field, textures)
        image = paint_vessels(image, vessels, tops, field)
        image, fluid = paint_cysts(image, cysts, tops, field, textures)
        image, foci = paint_foci(image, fluid, retina, disease, tops, field, textures)
        image += paint_vitreous(tops["gap"], membrane, field, textures)
        image *= transmission(retina, tops, foci, field)

        surfaces = torch.cat([tops[band] for band in SURFACE_BANDS], 2)
        image = export(acquire(image, tops["choroid"], field, device, noise), surfaces, field, device, noise)
        return Simulated(
            image=image[:, None],
            lesions=label_lesions(retina, tops, fluid, foci, field)[:, None],
            layers=label_layers(surfaces, field.depth)[:, None],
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
    steep = 1 + 2 * chance.happens(0.15) if field.framed else 1
    tilt = chance.normal(65) * steep * x + chance.normal(20) * field.y
    bend = (chance.normal(10) + chance.log_uniform(2, 60)) * (x.square() + 0.5 * field.y.square())
    wall = device.uneven * (tilt - bend + chance.uniform(0, 22) * field.noise(1.6)) * (frame / 1900).clamp(max=1)
    wall = wall + retina.sag
    if not field.framed:
        return wall + frame * chance.uniform(0.58, 0.66)
    highest = (wall - retina.heights()["gap"]).amin(1, keepdim=True)
    room = frame - (wall - retina.sag).amax(1, keepdim=True) + highest
    return wall - highest + room * chance.uniform(0.03, 0.8)
