"""The normal retina, as a stack of bands with a thickness and a brightness in each column."""

from dataclasses import dataclass

import torch
from torch import Tensor

from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import bell, ramp

# From the vitreous down. The bands of lesions are empty in a normal eye, and so are "gap", the space under a membrane,
# and "hole", the vitreous under the lifted edge of a macular hole.
BANDS = (
    "gap", "rnfl", "gcl", "ipl", "inl", "opl", "henle", "onl", "elm", "myoid", "ez", "os", "iz",
    "hole", "srf", "shrm", "pseudodrusen", "rpe", "drusen", "ped", "bruch",
)  # fmt: skip
# The eleven surfaces are the tops of these.
SURFACE_BANDS = ("rnfl", "gcl", "ipl", "inl", "opl", "henle", "ez", "os", "iz", "rpe", "choroid")


@dataclass(kw_only=True)
class Retina:
    """What lesions change. Every tensor broadcasts to (B-scan, lateral, 1).

    Attributes:
        thickness: of each band, in µm.
        brightness: of each band, as a Spectralis shows it: the fourth root of the reflected intensity.
        shadows: a band, and the logarithm of the share of brightness that is lost from its top down.
        disc: 1 inside the optic disc.
        sag: how far the eye wall gives way, in the disc's cup or under a lesion, in µm.
        damage: from 0 to 1, how diseased the inner retina is. Foci and mottling gather there.
    """

    thickness: dict[str, Tensor]
    brightness: dict[str, Tensor]
    shadows: list[tuple[str, Tensor]]
    disc: Tensor
    sag: Tensor
    damage: Tensor

    def scale(self, bands: tuple[str, ...], factor: Tensor) -> None:
        for band in bands:
            self.thickness[band] = self.thickness[band] * factor

    def fade(self, bands: tuple[str, ...], brightness: Tensor, share: Tensor) -> None:
        for band in bands:
            self.brightness[band] = torch.lerp(self.brightness[band], brightness, share)

    def heights(self) -> dict[str, Tensor]:
        """Of the top of each band, and of the choroid, in µm above Bruch's membrane."""
        height = torch.zeros_like(self.sag)
        heights = {"choroid": height}
        for band in reversed(BANDS):
            heights[band] = height = height + self.thickness[band].clamp(min=0)
        return heights


def normal_retina(field: Field) -> Retina:
    chance = field.chance
    nasal = field.x * field.nasal_angle.cos() + field.y * field.nasal_angle.sin()
    superior = field.y * field.nasal_angle.cos().abs() - field.x * field.nasal_angle.sin()
    from_disc = torch.hypot(nasal - chance.uniform(4.1, 4.8), superior - chance.uniform(0.1, 0.7))
    disc_radius = chance.uniform(0.7, 0.95)
    disc = ramp(from_disc, disc_radius + 0.06, disc_radius - 0.06)
    cup_radius = disc_radius * chance.uniform(0.5, 1.05)
    cup = ramp(from_disc, cup_radius, cup_radius * chance.uniform(0.1, 0.7))
    cup = cup * cup * (3 - 2 * cup) * chance.uniform(0.2, 1)

    thickness = _thickness(field, nasal, superior, from_disc)
    empty = torch.zeros_like(field.x)
    retina = Retina(
        thickness={band: thickness.get(band, empty) for band in BANDS},
        brightness=dict.fromkeys(BANDS, empty) | _brightness(field),
        shadows=[],
        disc=disc,
        sag=cup * chance.uniform(50, 650),
        damage=empty,
    )
    taper = ramp(from_disc, disc_radius - 0.1, disc_radius + 0.3).sqrt()
    # The nerve is bright on top and greyer below. Two bands draw that, though it has no layers.
    nerve, grey_share = (1 - taper) * chance.uniform(110, 380), chance.uniform(0, 1) * disc
    fibres = (thickness["rnfl"] + nerve) * (1 - 0.9 * cup)
    retina.scale(BANDS[2:8], taper)
    retina.thickness["rnfl"] = fibres * (1 - 0.75 * grey_share)
    retina.thickness["gcl"] = retina.thickness["gcl"] + fibres * 0.75 * grey_share
    retina.fade(("gcl",), chance.uniform(0.25, 0.5), disc)
    retina.scale(BANDS[8:], 1 - disc)
    retina.fade(("rnfl",), chance.uniform(0.4, 0.8) * (0.12 * field.noise(0.08)).exp(), 1 - taper)
    retina.shadows.append(("gcl", (1 - taper) * chance.uniform(0.2, 1) * field.noise(0.1).clamp(min=0)))
    crescent = chance.happens(0.4) * (1 - disc) * ramp(from_disc - disc_radius - chance.uniform(0.1, 0.5), 0.1, 0.0)
    retina.scale(BANDS[8:], 1 - 0.8 * crescent)
    retina.shadows.append(("choroid", -0.35 * crescent))
    with chance.aside(2):
        _raise_rim(retina, field, from_disc - disc_radius, 1 - cup)
    return retina


def _raise_rim(retina: Retina, field: Field, outside_mm: Tensor, uncupped: Tensor) -> None:
    """The fibres heap up smoothly towards the disc, and within it the light fades on its way down."""
    chance = field.chance
    rim = chance.uniform(0, 190) * bell((outside_mm + 0.25).clamp(min=0), chance.uniform(0.3, 0.65)) * uncupped
    fading = chance.happens(0.7) * ramp(outside_mm, chance.uniform(0, 0.2), -0.12)
    nerve = retina.thickness["rnfl"] + retina.thickness["gcl"] + rim
    retina.thickness["rnfl"] = retina.thickness["rnfl"] + rim
    loss = chance.uniform(0.05, 0.3) * (0.3 * field.noise(0.05)).exp()
    for band in BANDS[1:8]:
        retina.thickness[band] = torch.lerp(retina.thickness[band], nerve / 7, fading * retina.disc)
        retina.shadows.append((band, fading * loss * (band != "rnfl")))
    retina.fade(BANDS[2:8], retina.brightness["rnfl"], fading * retina.disc)
    retina.shadows.append(("choroid", fading * chance.uniform(-0.9, 0.1)))


def _thickness(field: Field, nasal: Tensor, superior: Tensor, from_disc: Tensor) -> dict[str, Tensor]:
    uniform, radius = field.chance.uniform, field.radius
    pit_radius = uniform(0.42, 0.85)
    outside_pit = 1 - bell((radius / pit_radius) ** uniform(0.85, 1.3), 1.0) * uniform(0.93, 1)
    parafovea, cones = bell(radius - 1.1, uniform(1.2, 1.7)), bell(radius, uniform(0.18, 0.35))
    arcades = superior.abs().clamp(max=3.5) * ramp(nasal, -5, 2) * uniform(10, 23)
    nerve_fibres = uniform(13, 19) + arcades + uniform(50, 110) * bell(from_disc, 2.1) + 3 * nasal.clamp(0, 3)
    outer_nuclear = (
        uniform(46, 64)
        + uniform(14, 28) * bell(radius, 2.2)
        + uniform(25, 60) * bell(radius, pit_radius * uniform(0.5, 1.1))
    )
    henle_share = uniform(0.2, 0.5) * torch.lerp(outside_pit, torch.ones_like(radius), uniform())
    means = {
        "rnfl": nerve_fibres * (0.5 + 0.5 * outside_pit),
        "gcl": (uniform(17, 26) + uniform(26, 42) * parafovea) * outside_pit**1.5,
        "ipl": (uniform(23, 31) + uniform(12, 19) * parafovea) * outside_pit,
        "inl": (uniform(23, 31) + uniform(10, 18) * parafovea) * outside_pit,
        "opl": (uniform(18, 27) + uniform(3, 9) * parafovea) * (0.2 + 0.8 * outside_pit),
        "henle": outer_nuclear * henle_share,
        "onl": outer_nuclear * (1 - henle_share),
        "elm": uniform(7, 10),
        "myoid": uniform(12, 17) + 4 * cones,
        "ez": uniform(14, 20),
        "os": uniform(7, 13) + uniform(6, 18) * cones + 3 * bell(radius, 1.5),
        "iz": uniform(11, 17),
        "rpe": uniform(15, 22),
        "bruch": uniform(4, 6),
    }
    drift = 1 + 0.035 * field.noise(0.9, count=len(means))
    thickness = {band: mean * wobble for (band, mean), wobble in zip(means.items(), drift.split(1, 2), strict=True)}
    # The inner borders are ragged, but what one band gains the next one loses, so the ILM stays smooth.
    ragged = (uniform(0.5, 3.2) * outside_pit * field.noise(0.06, count=5)).split(1, 2)
    for upper, lower, shift in zip(BANDS[1:6], BANDS[2:7], ragged, strict=True):
        thickness[upper], thickness[lower] = thickness[upper] + shift, thickness[lower] - shift
    return thickness


def _brightness(field: Field) -> dict[str, Tensor]:
    uniform, radius = field.chance.uniform, field.radius
    plexiform, pigment = uniform(0.34, 0.58), uniform(0.66, 0.9)
    nuclear, ellipsoid = plexiform * uniform(0.36, 0.68), pigment * uniform(0.78, 1.1)
    # Henle's fibres light up on the side of the fovea where the beam meets them squarely.
    lit = field.chance.normal(0.45) * (2 * field.x).tanh() + uniform(-0.1, 0.35) * ramp(radius, 0.1, 0.4)
    lit = (lit * bell(radius - 0.9, 1.3) + uniform(0, 0.2) * field.noise(0.4)).clamp(-0.15, 0.9)
    fovea = bell(radius, 0.3)
    reflex = field.chance.happens(0.4) * uniform(0, 0.6) * bell(radius, 0.06)
    fibres = uniform(0.58, 0.9) * (1 + uniform(0, 0.1) * field.noise(0.12))
    means = {
        "rnfl": torch.lerp(plexiform * uniform(0.8, 1.2) + reflex, fibres, ramp(radius, 0.2, uniform(0.6, 1.5))),
        "gcl": plexiform * uniform(0.74, 0.98),
        "ipl": plexiform,
        "inl": torch.lerp(nuclear, plexiform, uniform(0.2, 0.55)),
        "opl": plexiform * uniform(0.82, 1.04) * (1 - uniform(0.1, 0.5) * fovea),
        "henle": torch.lerp(nuclear, plexiform, lit) * (1 - uniform(0, 0.35) * bell(radius, uniform(0.12, 0.35))),
        "onl": nuclear * (1 - uniform(-0.05, 0.2) * fovea),
        "elm": nuclear * uniform(1.2, 2),
        "myoid": nuclear * uniform(0.85, 1.25),
        "ez": ellipsoid * (1 - uniform(0, 0.25) * fovea),
        "os": ellipsoid * uniform(0.42, 0.88) * (1 - uniform(0, 0.65) * fovea),
        "iz": pigment * uniform(0.68, 1.05),
        "rpe": pigment,
        "bruch": pigment * 0.95,
    }
    drift = 1 + uniform(0.01, 0.05) * field.noise(0.5, count=len(means))
    return {band: mean * wobble for (band, mean), wobble in zip(means.items(), drift.split(1, 2), strict=True)}
