"""Where the greatest value lies. A CPU vectorises maxima, but not `argmax`."""

import torch


def first_greatest(values: torch.Tensor, dim: int) -> tuple[torch.Tensor, torch.Tensor]:
    """As `values.max(dim)`, but with the indices as floats. It overwrites the float32 `values`."""
    count, greatest = values.shape[dim], values.amax(dim, keepdim=True)
    ranks = torch.arange(count, 0, -1, dtype=values.dtype, device=values.device)
    ranks = ranks.view(-1, *[1] * (values.ndim - dim % values.ndim - 1))
    kept = torch.add(ranks, values.sub_(greatest).sign_(), alpha=count, out=values)
    return greatest.squeeze(dim), count - kept.amax(dim)
