"""What is known of a real scan's lesions, as class sets: from its diagnosis, its outlines and a model."""

import torch
from torch import Tensor
from torch.nn import functional as F

from angus_oct.pipeline.shipped.kermany import ABOVE_RETINA, IRF, SHRM, SRF, SURELY_SHRM, UNDER_RPE

CLASSES = ("irf", "srf", "ped", "shrm", "hrf", "drusen")
BIT = {name: 1 << label for label, name in enumerate(("background", *CLASSES, "anomaly"))}
NO_LESION = BIT["background"] | BIT["anomaly"]
FIBROUS = BIT["shrm"] | BIT["ped"]
POSSIBLE = {
    "NORMAL": (),
    "DME": ("irf", "srf"),
    "CNV": ("irf", "srf", "ped", "shrm", "drusen"),
    "DRUSEN": ("ped", "drusen"),
}
# The layers in which a lesion may lie, with room for the layer model's errors.
ZONES = {"irf": (1, 8), "srf": (6, 10), "shrm": (6, 10), "ped": (7, 10), "drusen": (7, 10)}
LIKELY = 0.2  # a model's class stays in a pixel's set from this probability
DARK = 0.3
STRAND = (5, 3)  # lateral and axial pixels: narrower tissue between cysts counts as IRF
RPE_ROWS = 2  # of an outline's top, which may be the RPE
SHALLOW = 15  # rows; such an outline often reaches below Bruch's membrane


def lesion_sets(
    image: Tensor,
    diagnosis: str,
    *,
    layers: Tensor,
    probabilities: Tensor | None,
    outlines: Tensor | None,
    complete: bool = False,
) -> Tensor:
    """The (lateral, axial) class sets of the segmenter, with no difference between background and anomaly.

    Args:
        layers: a model's classes, from 0 above the retina to 11 below it.
        probabilities: a segmenter's (8, lateral, axial), if there is one yet.
        complete: take it that the outlines leave nothing out.
    """
    sets = torch.full(layers.shape, NO_LESION) if complete else _model_sets(diagnosis, layers, probabilities)
    sets = _with_spaces(sets, image, layers, POSSIBLE[diagnosis], complete)
    if diagnosis == "CNV":  # left to itself the model comes to call every scar a PED, so only the outlines name them
        sets = torch.where((sets & FIBROUS > 0) & (sets & NO_LESION == 0), sets | FIBROUS, sets)
    if outlines is not None:
        sets = _with_outlines(sets | NO_LESION, outlines, layers)
    if diagnosis != "NORMAL":
        sets = _with_foci(sets, image, layers)
    return sets.short()


def with_map(sets: Tensor, anomaly: Tensor) -> Tensor:
    """The map decides between background and class M+1 wherever no lesion is possible.

    It is hard to predict, so elsewhere it would make a lesion that is merely possible the safest answer.
    """
    return torch.where(sets == NO_LESION, torch.where(anomaly, BIT["anomaly"], BIT["background"]), sets).short()


def _model_sets(diagnosis: str, layers: Tensor, probabilities: Tensor | None) -> Tensor:
    sets, lesion = torch.zeros(layers.shape, dtype=torch.long), torch.zeros(layers.shape)
    for name in POSSIBLE[diagnosis]:
        inside = (layers >= ZONES[name][0]) & (layers <= ZONES[name][1])
        if probabilities is not None:
            found = inside * probabilities[CLASSES.index(name) + 1]
            lesion, inside = lesion + found, found > LIKELY
        sets |= inside * BIT[name]
    return sets | NO_LESION * ((lesion < 1 - LIKELY) | (sets == 0))


def _with_spaces(sets: Tensor, image: Tensor, layers: Tensor, possible: tuple[str, ...], complete: bool) -> Tensor:
    """The layer model sees the spaces above and under the RPE more whole than the segmenter or the outlines do."""
    above, under = (layers == 9) & (layers.roll(3, 1) == 9), (layers == 10) & (layers.roll(6, 1) == 10)
    dark = F.avg_pool2d(image[None], 3, 1, 1)[0] < DARK
    spaces: list[tuple[Tensor, tuple[str, ...]]] = [(above & dark, ("srf",))]
    if not complete:  # the outlines often leave SRF out, but seldom the rest
        spaces += [(above & ~dark, ("shrm", "ped")), (under, ("ped", "drusen", "shrm"))]
    for space, names in spaces:
        if bits := sum(BIT[name] for name in names if name in possible):
            wide, deep = (_grown(~_grown(~space, box), box) for box in ((5, 3), (15, 11)))
            named = torch.where(sets & bits > 0, sets & ~NO_LESION, bits)
            sets = torch.where(deep & (not complete), named, sets | wide * (bits & BIT[names[0]]))
    return sets


def _with_outlines(sets: Tensor, outlines: Tensor, layers: Tensor) -> Tensor:
    under_rpe, lifted = outlines == UNDER_RPE, BIT["ped"] | BIT["drusen"]
    in_choroid = (layers > 10) & (under_rpe.sum(1, keepdim=True) < SHALLOW)
    sure = under_rpe & under_rpe.roll(RPE_ROWS, 1) & ~in_choroid
    shrm = outlines == SHRM  # its lower part is often a fibrovascular PED
    upper = shrm.cumsum(1) <= SURELY_SHRM * shrm.sum(1, keepdim=True)
    cysts = ~_grown(~_grown(outlines == IRF, STRAND), STRAND)
    for where, known in (
        (torch.isin(outlines, torch.tensor(ABOVE_RETINA)), NO_LESION),
        (cysts & (layers > 0), BIT["irf"]),  # some outlines take the space under a membrane for a cyst
        (outlines == SRF, BIT["srf"]),
        (under_rpe, NO_LESION | lifted),
        (sure, lifted),
        (shrm, FIBROUS),
        (shrm & upper, BIT["shrm"]),
    ):
        sets = torch.where(where, known, sets)
    return sets


def _with_foci(sets: Tensor, image: Tensor, layers: Tensor) -> Tensor:
    """Nobody outlined foci. A spot as bright as the RPE in the dark layers is one, and a fainter spot may be."""
    smooth = F.avg_pool2d(image[None], 3, 1, 1)[0]
    contrast = smooth - _grown(-_grown(-smooth, (15, 11)), (15, 11))
    free = sets & NO_LESION > 0
    possible = _grown((contrast > 0.13) | (smooth > 0.6), (3, 3)) & (layers >= 2) & (layers <= 8)
    dark_layers = ~_grown((layers < 4) | (layers > 6), (3, 7))
    sure = (contrast > 0.27) & (smooth > 0.55) & dark_layers
    return torch.where(free & sure, BIT["hrf"], sets | (free & possible) * BIT["hrf"])


def _grown(values: Tensor, size: tuple[int, int]) -> Tensor:
    """The greatest value in a box around each pixel."""
    grown = values[None].float()
    for kernel in ((size[0], 1), (1, size[1])):
        grown = F.max_pool2d(grown, kernel, 1, (kernel[0] // 2, kernel[1] // 2))
    return grown[0].to(values.dtype)
