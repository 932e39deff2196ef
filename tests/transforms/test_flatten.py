import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from monai.transforms import Compose

from angus_transforms import Flatten, Flattend, shift_columns


@given(data=st.data(), shape=array_shapes(min_dims=2, max_dims=4, max_side=5))
def test_shifting_equals_rolling_each_column(data, shape, device):
    pixels = np.arange(np.prod(shape)).reshape(shape)
    shifts = data.draw(arrays(np.int64, shape[:-1], elements=st.integers(-12, 12)))
    result = shift_columns(torch.tensor(pixels, device=device), torch.tensor(shifts))
    for column in np.ndindex(shifts.shape):
        assert result[column].tolist() == np.roll(pixels[column], shifts[column]).tolist()
    assert shift_columns(result, -torch.tensor(shifts)).tolist() == pixels.tolist()


@given(rows=arrays(np.int64, st.sampled_from([(6,), (6, 1), (6, 3)]), elements=st.integers(0, 8)))
def test_the_surface_becomes_level_and_the_inverse_is_exact(rows, device):
    line = torch.nn.functional.one_hot(torch.tensor(rows), 9).movedim(-1, 1)[None].to(device)
    item = {"image": torch.rand(2, *line.shape[1:], device=device), "line": line, "surface": rows}
    chain = Compose([Flattend(["image", "line"])])
    flat = chain(item)
    assert (flat["line"][0].argmax(1).cpu().numpy() == rows.max(0)).all()
    restored = chain.inverse(flat)
    assert torch.equal(restored["image"], item["image"]) and torch.equal(restored["line"], line)
    assert not restored["image"].applied_operations


def test_columns_without_a_surface_stay():
    pixels = torch.arange(9).view(1, 3, 3)
    assert Flatten()(pixels, torch.tensor([0, torch.nan, 1])).tolist() == [[[2, 0, 1], [3, 4, 5], [6, 7, 8]]]


def test_a_surface_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=r"\(4, 2\)"):
        Flatten()(torch.zeros(1, 4, 8, 2), torch.zeros(2, 4))
