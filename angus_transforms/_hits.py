"""Where rays through a mask first and last meet it."""

import torch


def positions(mask: torch.Tensor, dim: int) -> torch.Tensor:
    """The indices along the negative axis `dim`, shaped to broadcast against `mask`."""
    dtype = torch.int16 if mask.shape[dim] < 2**15 else torch.int32
    return torch.arange(mask.shape[dim], dtype=dtype, device=mask.device).view(-1, *[1] * (-dim - 1))


def first_and_last(mask: torch.Tensor, dim: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The first and last true index along the negative axis `dim`; its length and -1 where there is none."""
    # Maxima of small integers are vectorised, and several times faster than argmax or cummax.
    index, length = positions(mask, dim), mask.shape[dim]
    hits = mask.to(index.dtype)
    return length - (hits * (length - index)).amax(dim, keepdim=True), (hits * (index + 1)).amax(dim, keepdim=True) - 1
