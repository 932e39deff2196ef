"""What lifts the retina or the RPE: SRF, SHRM and scars, pseudodrusen, drusen and PED."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.diseases import Disease
from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import bell, ramp

LIFTING_BANDS = ("srf", "shrm", "pseudodrusen", "drusen", "ped")


def add_detachments(retina: Retina, field: Field, disease: Disease) -> None:
    chance = field.chance
    x, y = chance.normal(0.6), field.focus_y + chance.normal(0.12)
    _add_deposits(retina, field, disease)
    _add_ped(retina, field, disease, x, y)
    _add_shrm(retina, field, disease, x, y)
    _add_scar(retina, field, disease, x, y)
    _add_srf(retina, field, disease, x, y)
    _add_excavation(retina, field, disease, x, y)
    retina.scale(LIFTING_BANDS, 1 - retina.disc)

    # The outer nuclear layer gives way to a narrow bump, so that the inner retina drapes over it.
    lift = torch.stack([retina.thickness[band] for band in LIFTING_BANDS]).sum(0)
    draped = field.smooth(lift, chance.uniform(0.1, 0.25)) * chance.uniform(0.75, 1)
    nuclear = (retina.thickness["henle"] + retina.thickness["onl"]).clamp(min=1)
    retina.scale(("henle", "onl"), 1 + ((draped - lift) / nuclear).clamp(-0.7, 0.35))
    retina.scale(("henle", "onl"), 1 + ramp(draped, 0, 40) * chance.happens(0.4) * chance.uniform(0, 0.55))
    retina.fade(("henle", "onl"), 0 * lift, ramp(draped, 0, 40) * chance.happens(0.3) * chance.uniform(0, 0.45))
    # Henle's fibres turn bright on one flank of a bump and dark on the other, which mimics a cyst.
    flank = torch.gradient(field.smooth(lift, chance.uniform(0.04, 0.12)), dim=1)[0] / field.lateral_mm
    lit = (flank / 150 * field.x.sign()).tanh() * chance.uniform(0, 0.8) + ramp(draped, 5, 60) * chance.uniform(0, 0.4)
    lit = lit + ramp(draped, 2, 20) * chance.uniform(0, 0.6) * field.noise(chance.uniform(0.15, 0.4))
    retina.fade(("henle",), retina.brightness["opl"], lit.clamp(-0.2, 0.9))
    retina.fade(
        ("bruch",),
        retina.brightness["ped"] + chance.uniform(0, 0.3),
        ramp(retina.thickness["ped"] + retina.thickness["drusen"], 2, 15),
    )


def _add_deposits(retina: Retina, field: Field, disease: Disease) -> None:
    """Drusen under the RPE, and pseudodrusen on top of it."""
    chance = field.chance
    drusen = _bumps(field, chance.uniform(0.16, 0.38)) ** chance.uniform(0.7, 1.5) * bell(field.radius, 2.8)
    drusen = drusen * chance.log_uniform(22, 110) + chance.uniform(0, 7) * field.noise(0.15).clamp(min=0)
    retina.thickness["drusen"] = drusen = chance.happens(disease.drusen) * drusen
    retina.brightness["drusen"] = chance.uniform(0.3, 0.65) * (1 + 0.1 * field.noise(0.2))
    worn = ramp(drusen, 10, 60) * chance.uniform()
    retina.fade(("ez", "iz"), retina.brightness["os"] * 0.8, worn)
    retina.scale(("os", "iz", "myoid"), 1 - 0.7 * worn)
    retina.shadows.append(("choroid", worn * 0.2 * field.noise(0.08)))

    cones = _bumps(field, chance.uniform(0.14, 0.28)) ** 1.5 * ramp(field.radius, 0.2, 0.9)
    retina.thickness["pseudodrusen"] = cones = chance.happens(disease.pseudodrusen) * cones * chance.uniform(30, 70)
    retina.brightness["pseudodrusen"] = chance.uniform(0.5, 0.75)
    retina.scale(("os", "iz"), 1 - 0.8 * ramp(cones, 0, 25))


def _add_ped(retina: Retina, field: Field, disease: Disease, x: Tensor, y: Tensor) -> None:
    """Serous (dark, smooth, steep), drusenoid (even grey) or fibrovascular (lumpy and layered)."""
    chance = field.chance
    kind = chance.uniform()
    serous, vascular = (kind < 0.3).float(), (kind > 0.5).float()
    size = chance.uniform(disease.severity, 1, count=3)
    radius = 0.22 * 6 ** (size ** (1.4 - 0.6 * vascular)) * (1 + 0.4 * vascular)
    distance = field.distance_from(x + chance.normal(0.7, count=3), y + chance.normal(0.15, count=3), radius)
    domes = (1 - distance.square()).clamp(min=0) ** (chance.uniform(0.6, 1.1) + 0.4 * vascular)
    heights = (chance.uniform(45, 110) + radius * chance.uniform(0, 300, count=3)) * (
        1 - vascular * chance.uniform(0, 0.7)
    ).clamp(max=420)
    heights = heights * torch.cat([torch.ones_like(kind), chance.happens(0.4, count=2)], 2)
    lumps = (chance.uniform(0.03, 0.1 + 0.25 * vascular) * field.noise(chance.uniform(0.18, 0.5))).exp()
    lumps = lumps * (vascular * chance.uniform(0, 0.12) * field.noise(0.1)).exp()
    ped = (domes * heights).amax(2, keepdim=True)
    # New vessels often spread flat, and only part the RPE from Bruch's membrane.
    flat = vascular * chance.happens(0.3) * (1 - 1 / (1 + ped / chance.uniform(25, 70)))
    ped = chance.happens(disease.ped) * ped * (1 - flat) * lumps

    raised = ramp(ped, 0, 30)
    retina.thickness["ped"] = ped + retina.thickness["drusen"] * raised * 0.3
    retina.thickness["drusen"] = retina.thickness["drusen"] * (1 - raised)
    solid = chance.uniform(0.26, 0.72) * (1 + 0.15 * vascular * field.noise(0.3))
    retina.brightness["ped"] = torch.lerp(solid, chance.uniform(0.03, 0.28), serous)
    retina.sag = retina.sag + field.smooth(ped, chance.uniform(0.1, 0.25)) * chance.uniform(-0.3, 0.3).clamp(min=0)
    retina.fade(("rpe",), solid, raised * vascular * ramp(field.noise(0.2), chance.uniform(-0.5, 2), 2.2))
    retina.shadows.append(("choroid", ramp(ped, 0, 200) * chance.uniform(-0.2, 0.6)))
    retina.shadows.append(("ped", raised * chance.uniform(0, 0.22) * field.noise(chance.uniform(0.05, 0.2))))
    retina.fade(("elm", "ez", "os", "iz"), chance.uniform(0.25, 0.5), raised * chance.uniform())
    retina.scale(("os", "iz"), 1 - raised * chance.uniform(0, 0.8))
    retina.scale(("rpe",), 1 + raised * (chance.uniform(-0.1, 0.5) + 0.2 * vascular * field.noise(0.07)))


def _add_shrm(retina: Retina, field: Field, disease: Disease, x: Tensor, y: Tensor) -> None:
    chance = field.chance
    distance = field.distance_from(x + chance.normal(0.3), y, chance.uniform(0.25, 1.4))
    mound = (1 - distance.square()).clamp(min=0) ** chance.uniform(0.8, 2) * (0.2 * field.noise(0.2)).exp()
    retina.thickness["shrm"] = shrm = chance.happens(disease.shrm) * mound * chance.log_uniform(35, 240)
    retina.brightness["shrm"] = chance.uniform(0.36, 0.82) * (1 + 0.1 * field.noise(0.2))
    covered = ramp(shrm, 0, 40)
    retina.fade(("elm", "ez", "os", "iz"), retina.brightness["shrm"] * 0.85, covered * chance.uniform(0.5, 1))
    retina.scale(("ez", "os", "iz"), 1 - 0.6 * covered)
    retina.shadows.append(("rpe", ramp(shrm, 0, 200) * chance.uniform(0.1, 0.5)))


def _add_scar(retina: Retina, field: Field, disease: Disease, x: Tensor, y: Tensor) -> None:
    """A broad, bright plaque that has swallowed the RPE, under a retina that has lost its photoreceptors."""
    chance = field.chance
    distance = field.distance_from(x, y, chance.uniform(0.7, 2.6))
    plaque = (1 - distance.square()).clamp(min=0) ** chance.uniform(0.6, 1.5)
    plaque = plaque * (chance.uniform(0.1, 0.35) * field.noise(chance.uniform(0.25, 0.7))).exp()
    scar = chance.happens(disease.scar) * plaque * chance.log_uniform(50, 300)
    covered = ramp(scar, 0, 35)
    retina.thickness["shrm"] = retina.thickness["shrm"].maximum(scar)
    retina.fade(("shrm",), chance.uniform(0.5, 0.85) * (1 + 0.1 * field.noise(0.3)), covered)
    retina.scale(("ped", "drusen"), 1 - covered * chance.uniform(0.2, 1.6).clamp(max=1))
    retina.fade(("rpe",), retina.brightness["shrm"] * chance.uniform(0.6, 1.1), covered * ramp(field.noise(0.3), -2, 1))
    retina.scale(("henle", "onl", "elm", "myoid", "ez", "os", "iz"), 1 - covered * chance.uniform(0.3, 0.9))
    retina.fade(("elm", "ez", "os", "iz"), retina.brightness["inl"], covered)
    retina.shadows.append(("choroid", covered * (chance.uniform(-0.3, 0.3) + 0.12 * field.noise(0.08))))
    retina.damage = retina.damage.maximum(covered * chance.uniform(0.2, 0.9))


def _add_srf(retina: Retina, field: Field, disease: Disease, x: Tensor, y: Tensor) -> None:
    """A dome of fluid, which fills the angles beside whatever already stands on Bruch's membrane."""
    chance = field.chance
    solid = retina.thickness["ped"] + retina.thickness["shrm"] + retina.thickness["drusen"]
    radius = 0.25 * 9 ** chance.uniform(disease.severity, 1)
    distance = field.distance_from(x * chance.uniform() + chance.normal(0.2), y, radius)
    dome = (1 - distance.square()).clamp(min=0) ** chance.uniform(0.9, 2)
    height = (22 + 40 * disease.severity + radius * chance.log_uniform(20, 260)).clamp(max=420)
    # Long-standing fluid is a shallow sheet, into which the outer segments hang.
    with chance.aside():
        sheet = chance.happens(0.35 * (disease.severity == 0))
        height = torch.lerp(height, chance.uniform(16, 60) * (0.25 * field.noise(0.3)).exp(), sheet)
    dome = dome ** (1 - 0.5 * sheet)
    tent = field.smooth(solid, chance.uniform(0.2, 0.35)) * chance.uniform(0.8, 1.4) * ramp(dome, 0, 0.3)
    srf = chance.happens(disease.srf) * (dome * height + tent - solid * chance.uniform(0.7, 1)).clamp(min=0)

    detached = ramp(srf, 0, 35)
    shag = chance.uniform(0, 25) + chance.uniform(0, 11) * field.noise(chance.uniform(0.03, 0.1))
    shag = (detached * shag).clamp(min=0).minimum((0.6 - 0.15 * sheet) * srf)
    retina.thickness["srf"] = srf - shag
    retina.thickness["iz"] = retina.thickness["iz"] * (1 - 0.6 * detached) + shag
    retina.thickness["rpe"] = retina.thickness["rpe"] + detached * chance.uniform(0, 10)
    retina.brightness["srf"] = retina.brightness["onl"] * chance.uniform(0.1, 1.15)
    outer_segments = chance.uniform(0.28, 0.72) * (1 + 0.12 * field.noise(0.06))
    retina.fade(("ez", "os", "iz"), outer_segments, detached * chance.uniform(0.5, 1))


def _add_excavation(retina: Retina, field: Field, disease: Disease, x: Tensor, y: Tensor) -> None:
    """A dip in the choroid, which the retina follows in part and fluid fills otherwise."""
    chance = field.chance
    dip = bell(field.distance_from(x, y, chance.uniform(0.3, 0.9)), 1.0) * chance.uniform(80, 350)
    dip = chance.happens(disease.excavation) * dip
    retina.sag = retina.sag + dip
    retina.thickness["srf"] = retina.thickness["srf"] + (dip - 40).clamp(min=0) * chance.uniform(-0.3, 0.8).clamp(min=0)


def _bumps(field: Field, size_mm: Tensor) -> Tensor:
    """Scattered domes of up to unit height."""
    cells = field.cells(field.x / size_mm, field.y / size_mm)
    present, height, width, _ = cells.traits
    dome = (1 - (cells.distance / (0.35 + 0.3 * width)).square()).clamp(min=0).minimum((1.15 - cells.wall) * 3)
    return dome * (0.3 + 0.7 * height) * (present < field.chance.uniform(0.25, 0.9))
