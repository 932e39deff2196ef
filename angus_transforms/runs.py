"""How wide a lesion is along its B-scan."""

import torch

PED_WIDTH_MM = 0.35  # a narrower lift of the RPE is a druse


def run_lengths(mask: torch.Tensor) -> torch.Tensor:
    """The length of the run of true values along the last axis that each one belongs to, and 0 elsewhere."""
    runs = (~mask).cumsum(-1)
    lengths = runs.new_zeros(*mask.shape[:-1], mask.shape[-1] + 1).scatter_add_(-1, runs, mask.long())
    return lengths.gather(-1, runs) * mask
