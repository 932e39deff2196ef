"""What is known of a real scan's layers: each surface lies between two rows, from a model and from the outlines."""

import torch
from torch import Tensor

from angus_oct.networks.retina import best_cut
from angus_oct.pipeline.shipped.kermany import ABOVE_RETINA, IRF, SHRM, SRF, SURELY_SHRM, UNDER_RPE
from angus_oct.surfaces import SURFACE_NAMES, find_surfaces

ILM, ELLIPSOID, PHOTORECEPTOR_TIPS, RPE, BRUCH = map(
    SURFACE_NAMES.index, ("ILM", "BMEIS", "IB-OPR", "IB-RPE", "OB-RPE")
)
SURE = 0.8  # the probability from which the model's side of a surface counts
SLACK = 3  # rows by which an outline may be off
RPE_ROWS = 6
FAR = 10_000.0


def layer_sets(image: Tensor, probabilities: Tensor | None, *, healthy: bool, outlines: Tensor | None) -> Tensor:
    """The (lateral, axial) class sets of `LayerFinder`.

    Args:
        probabilities: a model's (12, lateral, axial), if there is one yet.
        healthy: the graph search applies. It counts wherever the model agrees with it.
    """
    highest = torch.full((len(SURFACE_NAMES), len(image)), -FAR)
    lowest = -highest
    if probabilities is not None:
        above = probabilities.cumsum(0)[:-1]
        highest, lowest = best_cut(above, SURE), best_cut(above, 1 - SURE)
    if healthy:
        searched = find_surfaces(image[None])
        agreed = ((searched > highest - SLACK) & (searched < lowest + SLACK)).all(0)
        highest = torch.where(agreed, searched, highest.minimum(searched))
        lowest = torch.where(agreed, searched, lowest.maximum(searched))
    if outlines is not None:
        top, bottom = _outlined_limits(outlines)
        # A column in which the model contradicts an outline is left to the outlines alone.
        agreed = ((lowest > top - SLACK) & (highest < bottom + SLACK)).all(0)
        highest = torch.where(agreed, highest.clamp(top, bottom), top)
        lowest = torch.where(agreed, lowest.clamp(top, bottom), bottom)
    centres = torch.arange(image.shape[1]) + 0.5
    first, last = ((centres >= rows[..., None]).sum(0) for rows in (lowest, highest))
    sets = (2 << last) - (1 << first.minimum(last))
    return (sets * (image.amax(1, keepdim=True) > 0)).short()


def _outlined_limits(outlines: Tensor) -> tuple[Tensor, Tensor]:
    """The highest and lowest row (11, lateral) that the outlines leave to each surface."""
    highest = torch.full((len(SURFACE_NAMES), len(outlines)), -FAR)
    lowest = -highest
    rows = torch.arange(outlines.shape[1]).float()

    def span(*values: int) -> tuple[Tensor, Tensor]:
        inside = torch.isin(outlines, torch.tensor(values))
        return torch.where(inside, rows, FAR).amin(1), torch.where(inside, rows + 1, -FAR).amax(1)

    def confine(surface: int, *, below: Tensor | None = None, above: Tensor | None = None) -> None:
        if below is not None:
            highest[surface] = highest[surface].maximum(below.where(below.abs() < FAR / 2, -FAR))
        if above is not None:
            lowest[surface] = lowest[surface].minimum(above.where(above.abs() < FAR / 2, FAR))

    confine(ILM, below=span(*ABOVE_RETINA)[1] - SLACK)
    top, bottom = span(IRF)
    confine(ILM, above=top)
    confine(ELLIPSOID, below=bottom - SLACK)
    top, bottom = span(SRF)
    confine(PHOTORECEPTOR_TIPS, above=top)
    confine(RPE, below=bottom - SLACK)
    top, bottom = span(UNDER_RPE)
    confine(RPE, below=top - RPE_ROWS - SLACK, above=top + SLACK)
    confine(BRUCH, below=bottom - 2 * SLACK, above=bottom + SLACK)
    top, bottom = span(SHRM)
    confine(ELLIPSOID, below=top - 2 * RPE_ROWS)
    confine(PHOTORECEPTOR_TIPS, above=top + SLACK)
    confine(RPE, below=torch.where(bottom > top, top.lerp(bottom, SURELY_SHRM), -FAR))
    confine(BRUCH, below=bottom - SLACK)
    highest, lowest = highest.cummax(0).values, lowest.flip(0).cummin(0).values.flip(0)
    return highest.minimum(lowest), lowest.maximum(highest)
