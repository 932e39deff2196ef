"""Layer maps against reference layer maps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from angus_oct.surfaces import layers_to_surfaces


def observe_layers(
    prediction: torch.Tensor, reference: torch.Tensor, *, layers: Sequence[str], surfaces: Sequence[str], patient: str
) -> pd.DataFrame:
    """One scan's observations for `statistics`: each layer's Dice and each surface's absolute error in pixels.

    Both maps are (1, lateral, axial, B-scan), 0 outside the retina and 1..N inside. Surfaces are compared in the
    columns where both maps hold a retina, and `missed_columns` is the share of the reference's that this leaves out.
    """
    size = len(layers) + 1
    confusion, errors = np.zeros((size, size), dtype=np.int64), np.zeros(size)
    compared = expected = 0
    for found, true in zip(prediction.unbind(-1), reference.unbind(-1), strict=True):
        found, true = found.byte(), true.byte()
        confusion += torch.bincount((found.long() * size + true).flatten(), minlength=size**2).view(size, size).numpy()
        distances = (layers_to_surfaces(found) - layers_to_surfaces(true))[:size].abs()
        errors += distances.nansum(1).numpy()
        compared += int(distances[0].isfinite().sum())
        expected += int(true.any(-1).sum())
    sizes = confusion.sum(0) + confusion.sum(1)
    rows = [
        *((name, "pooled_dice", 2 * confusion[label, label], sizes[label]) for label, name in enumerate(layers, 1)),
        *((name, "surface_error_px", error, compared) for name, error in zip(surfaces, errors, strict=True)),
        ("retina", "missed_columns", expected - compared, expected),
    ]
    table = pd.DataFrame(rows, columns=["class", "metric", "numerator", "denominator"])
    return table[table["denominator"] > 0].assign(patient=patient, unit=patient)
