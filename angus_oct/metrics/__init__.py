"""Overlap, lesion-wise detection and the statistics that compare models."""

from angus_oct.metrics.pooled_dice import PooledDice

__all__ = ["PooledDice"]
