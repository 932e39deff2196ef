"""Spares a CPU the page faults of each new batch, which can cost a sixth of a training step."""

from functools import cache

LARGEST_KEPT_BLOCK = 31 * 2**20


@cache  # a later block can come from the heap, and is then filled with zeros
def reuse_freed_memory() -> None:
    """glibc hands large blocks back to the system. Once it has seen one freed, it keeps those up to that size.

    It heeds no block above 32 MiB. Other allocators lose nothing by this.
    """
    bytes(LARGEST_KEPT_BLOCK)
