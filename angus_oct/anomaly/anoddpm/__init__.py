"""Anomaly maps from a diffusion model with simplex noise (Wyatt et al., 2022)."""

from angus_oct.anomaly.anoddpm.detector import AnoDDPM
from angus_oct.anomaly.anoddpm.diffusion import SimplexPrepareBatch, SimplexScheduler
from angus_oct.anomaly.anoddpm.simplex import SimplexNoise

__all__ = ["AnoDDPM", "SimplexNoise", "SimplexPrepareBatch", "SimplexScheduler"]
