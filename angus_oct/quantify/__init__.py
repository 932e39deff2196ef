"""Volumes, the ETDRS grid, retinal thickness and change between visits."""

from angus_oct.quantify.comparison import Comparison
from angus_oct.quantify.measurements import measure
from angus_oct.quantify.record import Measurements, read_measurements

__all__ = ["Comparison", "Measurements", "measure", "read_measurements"]
