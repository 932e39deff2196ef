"""Synthetic scans with exact labels."""

from angus_oct.simulate.bscans import simulate_bscans
from angus_oct.simulate.dataset import write_simulated_dataset
from angus_oct.simulate.diseases import LESION_NAMES
from angus_oct.simulate.scene import Simulated
from angus_oct.simulate.volume import SimulatedVolume, simulate_volume

__all__ = [
    "LESION_NAMES",
    "Simulated",
    "SimulatedVolume",
    "simulate_bscans",
    "simulate_volume",
    "write_simulated_dataset",
]
