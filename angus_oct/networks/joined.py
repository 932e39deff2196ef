"""A last layer in which one class can stand for several that the network learned apart."""

from collections.abc import Mapping, Sequence

import torch
from torch import nn


class JoinedHead(nn.Module):
    """A 1×1 convolution with `sizes[k]` rows for class k, whose logit is the greatest of theirs.

    The most likely class is thus the one that holds the most likely row. No single row could give that.
    """

    def __init__(self, in_channels: int, sizes: Sequence[int]) -> None:
        super().__init__()
        rows = nn.Conv2d(in_channels, sum(sizes), 1)
        self.weight, self.bias, self.sizes = rows.weight, rows.bias, list(sizes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows = nn.functional.conv2d(x, self.weight, self.bias)
        return torch.cat([part.amax(1, keepdim=True) for part in rows.split(self.sizes, 1)], 1)


def with_joined_head(network: nn.Module, rows: Mapping[str, Sequence[str]]) -> nn.Module:
    """The network, with a `JoinedHead` if a class has several `rows`."""
    sizes, head = [len(names) for names in rows.values()], getattr(network, "head", None)
    if max(sizes) > 1 and isinstance(head, nn.Conv2d):
        network.head = JoinedHead(head.in_channels, sizes)
    return network
