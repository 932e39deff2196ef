"""What is abnormal but no fluid: swelling, thinning, disorganised layers, atrophy and epiretinal membranes."""

import torch
from torch import Tensor

from angus_oct.simulate.anatomy import Retina
from angus_oct.simulate.diseases import Disease
from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import bell, ramp

INNER_BANDS = ("gcl", "ipl", "inl", "opl")
PHOTORECEPTORS = ("elm", "ez", "os", "iz")


def add_swelling(retina: Retina, field: Field, disease: Disease) -> None:
    chance = field.chance
    swollen = chance.happens(disease.swelling) * _patch(field, 0.6, 2.5)
    retina.scale(("rnfl", *INNER_BANDS), 1 + swollen * chance.uniform(0, 0.55))
    for band, most in (("ipl", 25), ("inl", 20), ("opl", 15), ("henle", 16)):
        retina.thickness[band] = retina.thickness[band] + swollen * chance.uniform(0, most)
    cotton_wool = chance.happens(0.2 * disease.swelling) * _patch(field, 0.15, 0.5) * ramp(field.radius, 0.5, 1)
    retina.thickness["rnfl"] = retina.thickness["rnfl"] + cotton_wool * chance.uniform(40, 140)
    retina.shadows.append(("ipl", 0.3 * cotton_wool))
    retina.damage = retina.damage.maximum(0.7 * swollen)


def add_disorder(retina: Retina, field: Field, disease: Disease) -> None:
    """Inner layers that thin, undulate and lose their contrast, over photoreceptors that fail in patches."""
    chance = field.chance
    present = chance.happens(disease.disorder)
    retina.damage = retina.damage.maximum(present * chance.uniform(0, 0.6) * ramp(field.noise(1.2), -1, 1))
    retina.scale(INNER_BANDS, 1 - present * chance.happens(0.3) * chance.uniform(0.2, 0.7) * _patch(field, 0.5, 3))

    wave = present * retina.damage * chance.uniform(0, 10) * field.noise(chance.uniform(0.08, 0.25))
    wave = wave.clamp(-0.7 * retina.thickness["henle"].abs(), 0.7 * retina.thickness["inl"].abs())
    retina.thickness["inl"] = retina.thickness["inl"] - wave
    retina.thickness["henle"] = retina.thickness["henle"] + wave
    retina.fade(("rnfl",), retina.brightness["ipl"], present * chance.uniform(0, 0.8))
    retina.fade(
        INNER_BANDS, retina.brightness["ipl"] * chance.uniform(0.75, 1), present * retina.damage * chance.uniform()
    )

    # The ILM and the RPE are seldom perfectly smooth in a diseased eye.
    for band in ("rnfl", "rpe"):
        retina.scale((band,), (present * chance.uniform(0, 0.1) * field.noise(0.1)).exp())

    failing = ramp(field.noise(chance.log_uniform(0.15, 0.9)) + 2 * retina.damage, chance.uniform(0.3, 2), 2.6)
    retina.fade(PHOTORECEPTORS, retina.brightness["onl"] * chance.uniform(1, 1.7), present * failing)
    blurred = present * chance.uniform(0, 0.8)
    retina.fade(("ez", "os", "iz"), retina.brightness["rpe"] * chance.uniform(0.55, 0.9), blurred * (1 - failing))
    retina.scale(("os", "iz"), 1 - present * chance.uniform(0, 0.5))


def add_atrophy(retina: Retina, field: Field, disease: Disease) -> None:
    """The outer retina and the RPE vanish, and more light reaches the choroid."""
    chance = field.chance
    patches = _patch(field, 0.2, 2.4) + chance.uniform(0, 0.25) * field.noise(0.25)
    present = chance.happens(disease.atrophy)
    margin, lost = present * ramp(patches, 0.2, 0.55), present * ramp(patches, 0.45, 0.55) * chance.uniform(0.5, 1)
    sunken = field.smooth(margin, chance.uniform(0.08, 0.2))
    retina.scale(("henle", "onl", "myoid", *PHOTORECEPTORS), 1 - sunken * chance.uniform(0.4, 0.95))
    retina.fade(PHOTORECEPTORS, retina.brightness["inl"], margin)
    retina.scale(("rpe",), 1 - 0.9 * lost)
    retina.shadows.append(("choroid", -lost * (chance.uniform(0.25, 0.85) + 0.14 * field.noise(0.05))))


def add_membrane(retina: Retina, field: Field, disease: Disease) -> Tensor:
    """An epiretinal membrane fills or tents the pit, and bridges the folds that it raises. Returns its brightness."""
    chance = field.chance
    cover = chance.happens(disease.membrane) * ramp(_patch(field, 1, 3.5), 0.2, 0.6)
    filling = cover * bell(field.radius, 0.7) * chance.uniform()
    for band, most in (("ipl", 45), ("inl", 35), ("opl", 15), ("onl", 35)):
        retina.thickness[band] = retina.thickness[band] + filling * most
    tent = chance.happens(0.5 * disease.membrane) * (-field.radius / chance.uniform(0.15, 0.4)).clamp(min=-20).exp()
    retina.thickness["onl"] = retina.thickness["onl"] + tent * chance.uniform(30, 130)
    folds = (field.noise(chance.uniform(0.06, 0.25)) + chance.uniform(-0.7, 1)).clamp(min=0)
    gap = cover * folds * chance.uniform(0, 24)
    retina.thickness["gap"] = gap + cover * chance.happens(0.3) * chance.uniform(0, 50) * ramp(field.noise(0.8), 0, 1.5)
    retina.thickness["gcl"] = (retina.thickness["gcl"] + 12 * cover - gap).clamp(min=0)
    return cover * chance.uniform(0.45, 0.95)


def _patch(field: Field, smallest_mm: float, largest_mm: float) -> Tensor:
    chance = field.chance
    x, y = chance.normal(1.1), field.focus_y + chance.normal(0.25)
    return torch.exp(-field.distance_from(x, y, chance.uniform(smallest_mm, largest_mm)).square().clamp(max=20))
