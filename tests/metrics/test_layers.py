import pytest
import torch

from angus_oct.metrics.layers import observe_layers
from angus_oct.metrics.statistics import estimate


def test_worked_example():
    reference = torch.tensor([[0, 1, 1, 2, 2, 0], [0, 1, 1, 2, 2, 0], [0, 1, 2, 0, 0, 0]])
    prediction = torch.tensor([[0, 1, 1, 2, 2, 0], [1, 1, 1, 1, 2, 0], [0, 0, 0, 0, 0, 0]])
    maps = (labels[None, ..., None] for labels in (prediction, reference))
    observations = observe_layers(*maps, layers=["a", "b"], surfaces=["top", "middle", "bottom"], patient="p")
    values = estimate(observations).set_index(["metric", "class"])["value"]
    assert values["pooled_dice"][["a", "b"]].tolist() == pytest.approx([8 / 11, 6 / 8])
    assert values["surface_error_px"][["top", "middle", "bottom"]].tolist() == [0.5, 0.5, 0]
    assert values["missed_columns", "retina"] == pytest.approx(1 / 3)
