"""The eleven surfaces and ten layers of a healthy retina, by graph search."""

from angus_oct.surfaces.find import find_surfaces
from angus_oct.surfaces.find_layers import FindLayersd
from angus_oct.surfaces.layers import LAYER_NAMES, SURFACE_NAMES, layers_to_surfaces, surfaces_to_layers

__all__ = ["LAYER_NAMES", "SURFACE_NAMES", "FindLayersd", "find_surfaces", "layers_to_surfaces", "surfaces_to_layers"]
