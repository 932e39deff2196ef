"""Intraretinal fluid: how it swells the layers, and where its cysts lie in each column."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.cysts import Cysts
from angus_oct.simulate.diseases import Disease
from angus_oct.simulate.field import Cells, Field
from angus_oct.simulate.lone_cysts import fill_lone_cysts, make_room_for_lone_cysts
from angus_oct.simulate.painting import bell, ramp


def add_oedema(retina: Retina, field: Field, disease: Disease, *, room: Tensor, cuff: Tensor) -> list[Cysts]:
    """Swell Henle's layer and the INL, and fill them with cysts.

    `room` is 0 where no retina is left to swell, and `cuff` up to 1 where it swells around a hole.
    """
    chance, thickness, brightness = field.chance, retina.thickness, retina.brightness
    x, y = chance.normal(1.2) * chance.happens(0.6), field.focus_y * chance.uniform(0.7, 1)
    room = room * (1 - retina.disc)
    kept_pit = chance.happens(0.3) * chance.uniform(0.4, 1) * bell(field.radius, chance.uniform(0.2, 0.5))
    present = chance.happens(disease.oedema) * room * (1 - kept_pit)
    size = chance.uniform(disease.severity, 1)
    extent = (present * _extent(field, x, y, size)).maximum(room * cuff)
    inner_only = chance.happens(0.12)
    outer_swelling = (1 - inner_only) * extent * (50 + 340 * size**2.2) * chance.uniform(0.7, 1.1)
    inner_swelling = extent ** chance.uniform(1, 2) * (0.3 * field.noise(0.6)).exp() * (25 + 110 * size)
    inner_swelling = inner_swelling * chance.uniform(0.1, 1).maximum(inner_only)

    # Graders take a much thickened outer nuclear layer for fluid, even where it is hardly darker than the tissue.
    diffuse = chance.happens(disease.diffuse)
    spared = (thickness["henle"] + thickness["onl"]).clamp(max=95) * chance.uniform(0.2 + 0.45 * diffuse, 1.1)
    spared = spared + (outer_swelling - 45).clamp(0, 200) * chance.uniform(0.1 * diffuse, 0.25 + 0.1 * diffuse)
    thickness["henle"] = thickness["henle"] + outer_swelling
    thickness["inl"] = thickness["inl"] + inner_swelling
    retina.scale(("gcl", "ipl", "opl"), 1 + extent.clamp(max=1) * chance.uniform(0, 0.45))
    retina.damage = retina.damage.maximum(ramp(outer_swelling + inner_swelling, 0, 130))
    septa = brightness["onl"] * torch.lerp(chance.uniform(1.1, 1.8), chance.uniform(1, 1.35), diffuse)
    retina.fade(("henle",), septa, ramp(outer_swelling, 10, 70))
    retina.fade(("onl",), septa, ramp(outer_swelling, 10, 70) * chance.uniform())
    retina.fade(("inl",), brightness["opl"], ramp(inner_swelling, 5, 50) * chance.uniform(0, 0.8))
    fluid = brightness["onl"] * torch.lerp(chance.uniform(0.15, 0.85), chance.uniform(0.66, 1.05), diffuse)

    lone = make_room_for_lone_cysts(retina, field, chance.happens(disease.lone_cysts) * room)
    outer, tall = _outer_cysts(retina, field, x, y, outer_swelling, spared, fluid, diffuse)
    inner_fluid = (fluid * chance.uniform(0.7, 1.45)).minimum(brightness["inl"] * 0.76)
    # Microcysts need no swelling to speak of.
    micro = chance.happens(0.45 * disease.lone_cysts) * room * bell(field.x - x, chance.uniform(0.3, 1.5))
    micro = micro * bell(field.y - y, 0.8) * chance.uniform(15, 40)
    inner = [
        _small_cysts(retina, field, inner_swelling.maximum(micro) * (1 - tall), inner_fluid, share=1, stray_um=(0, 0)),
        _small_cysts(retina, field, inner_swelling * (1 - tall), inner_fluid, share=0.35, stray_um=(-30, 45)),
        _small_cysts(retina, field, outer_swelling * (1 - diffuse) / 3, fluid, share=0.35, stray_um=(-190, -40)),
    ]

    load = ramp(outer_swelling + inner_swelling, 15, chance.uniform(120, 320))
    retina.shadows.append(("elm", load * chance.uniform(0, 0.45)))
    retina.shadows.append(("opl", load * chance.uniform(0, 0.17) * field.noise(chance.uniform(0.03, 0.12))))
    return [outer, *inner, fill_lone_cysts(retina, field, *lone)]


def _extent(field: Field, x: Tensor, y: Tensor, size: Tensor) -> Tensor:
    """About 1 at the peak of the oedema: a main mound, and at times a second."""
    chance = field.chance
    radius = chance.uniform(0.35, 1.3) + size * chance.uniform(0, 1.4)
    main = bell(field.distance_from(x, y, radius) ** chance.uniform(0.65, 1.4), 1.0)
    second = bell(field.distance_from(x + chance.normal(1.6), y + chance.normal(0.4), chance.uniform(0.3, 1.5)), 1.0)
    return main + (1 - main) * second * chance.happens(0.5) * chance.uniform(0.2, 0.8)


def _profile(cells: Cells, fill: Tensor, squareness: Tensor) -> Tensor:
    """The height of a cyst across its cell. With a `fill` above 1, neighbours run together."""
    return (1 - (cells.wall / fill).clamp(max=1) ** squareness).sqrt()


def _outer_cysts(
    retina: Retina, field: Field, x: Tensor, y: Tensor, swelling: Tensor, spared: Tensor, fluid: Tensor, diffuse: Tensor
) -> tuple[Cysts, Tensor]:
    """Cysts that hang from the OPL, and the columns in which they rise through the INL too."""
    chance, thickness = field.chance, retina.thickness
    size = chance.log_uniform(0.16, 0.5) * (1 + 0.4 * diffuse)
    crowding = 0.7 + chance.uniform(0, 0.3) * torch.hypot(field.x - x, field.y - y).clamp(max=2)
    cells = field.cells((field.x - x) * crowding / size, (field.y - y) * crowding / size / 1.5)
    present, height, turbidity, place = cells.traits
    fill = torch.lerp(chance.uniform(0.82, 1.03), chance.uniform(0.9, 1.25), diffuse) + 0.06 * field.noise(0.4)
    profile = _profile(cells, fill, chance.uniform(2.5, 7))
    onset = chance.uniform(10, 24)
    profile = profile * ramp(swelling, onset, onset + 25).sqrt() * (present < 0.55 + swelling / 160 + 0.25 * diffuse)

    # Each cyst arches the OPL above it.
    arch = (profile * (0.3 + height) - 0.5) * ramp(swelling, 10, 80) * chance.uniform(0, 32)
    arch = arch.minimum(0.7 * thickness["inl"])
    thickness["inl"], thickness["henle"] = thickness["inl"] - arch, thickness["henle"] + arch

    heights = retina.heights()
    central = torch.hypot(cells.x, 1.5 * cells.y) * size < chance.uniform(0.1, 0.7) * chance.happens(0.55)
    tall = central * (profile > 0).float()
    roof = heights["inl"].minimum(heights["rnfl"] - chance.uniform(12, 45))
    top = torch.lerp(heights["henle"] + chance.uniform(-4, 6), roof, tall)
    bottom = heights["elm"] + spared * (1 - tall * chance.uniform(0, 0.7))
    room = (top - bottom).clamp(min=0)
    span = room * profile * (1 - height.square() * chance.uniform(0, 0.55) * (1 - 0.6 * diffuse) * (1 - tall))
    top = top - (room - span) * (0.15 + 0.4 * place + 0.15 * tall)
    turbid = (turbidity < chance.uniform(-0.1, 0.35)) * chance.uniform(0.1, 0.6) * retina.brightness["onl"]
    fluid = fluid * (1 + (turbidity - 0.5) * chance.uniform(0, 0.35)) + turbid * (1 - 0.5 * diffuse)
    retina.shadows.append(("elm", span / 250 * (chance.uniform(-0.35, 0.1) + chance.uniform(0, 0.3) * (place - 0.5))))
    return Cysts(top=top, bottom=top - span * (span > 9), brightness=fluid), tall


def _small_cysts(
    retina: Retina, field: Field, swelling: Tensor, fluid: Tensor, *, share: float, stray_um: tuple[float, float]
) -> Cysts:
    """A row of small cysts in at most this share of the cells: in the INL, or strayed this far above it."""
    chance = field.chance
    size = chance.log_uniform(0.07, 0.24)
    cells = field.cells(field.x / size, field.y / size / 1.5)
    present, height, turbidity, place = cells.traits
    profile = _profile(cells, chance.uniform(0.6, 0.9) + 0.12 * ramp(swelling, 30, 100), chance.uniform(2, 5))
    profile = profile * (present < share * ramp(swelling, 6, 40) * chance.uniform(0.35, 1.3))
    heights = retina.heights()
    room = (heights["inl"] - heights["opl"]) * chance.uniform(0.8, 1.05)
    span = room * profile * (1 - height * chance.uniform(0.2, 0.7)) * (0.4 + 0.6 * share)
    top = heights["inl"] - (room - span) * (0.25 + 0.5 * place) + stray_um[0] + place * (stray_um[1] - stray_um[0])
    return Cysts(top=top, bottom=top - span * (span > 11), brightness=fluid * (0.8 + 0.35 * turbidity))
