"""Volumes, the ETDRS grid, retinal thickness and change between visits."""

from angus_oct.quantify.comparison import Comparison
from angus_oct.quantify.measurements import measure

__all__ = ["Comparison", "measure"]
