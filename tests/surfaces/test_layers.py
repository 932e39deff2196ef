import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from angus_oct.surfaces import LAYER_NAMES, SURFACE_NAMES, layers_to_surfaces, surfaces_to_layers


@given(quarters=arrays(np.int64, (11, 3, 2), elements=st.integers(-8, 90), fill=st.nothing()))
def test_a_layer_holds_the_rows_whose_centres_lie_between_its_surfaces(quarters):
    surfaces = np.sort(quarters, 0) / 4
    layers = surfaces_to_layers(torch.tensor(surfaces), 20)
    assert layers.dtype == torch.uint8 and layers.shape == (1, 3, 20, 2)
    for column, row, bscan in np.ndindex(3, 20, 2):
        edges = surfaces[:, column, bscan]
        expected = sum(k for k in range(1, 11) if edges[k - 1] <= row + 0.5 < edges[k])
        assert layers[0, column, row, bscan] == expected
    assert torch.equal(surfaces_to_layers(layers_to_surfaces(layers), 20), layers)


def test_whole_rows_come_back_and_an_empty_column_is_nan():
    surfaces = torch.tensor([[2, 2, 3, 5, 5, 5, 8, 9, 10, 11, 14], [torch.nan] * 11]).T
    torch.testing.assert_close(layers_to_surfaces(surfaces_to_layers(surfaces, 16)), surfaces, equal_nan=True)
    assert len(surfaces) == len(SURFACE_NAMES) == len(LAYER_NAMES) + 1
