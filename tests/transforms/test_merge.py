import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from angus_transforms import DropAnomalyd, MergeAnomaly, MergeAnomalyd


@given(data=st.data(), classes=st.integers(1, 6) | st.just(255))
def test_the_merge_equals_the_rule_for_each_pixel_and_is_reversible(data, classes, device):
    pixel = st.tuples(st.just(0) | st.integers(0, classes), st.sampled_from([0, 1, 255]))
    pixels = data.draw(st.lists(pixel, min_size=1))
    labels, anomaly = torch.tensor(pixels, dtype=torch.uint8, device=device).T.reshape(2, 1, 1, -1)
    merged = MergeAnomalyd(num_classes=classes)({"label": labels, "anomaly": anomaly})
    expected = [lesion if lesion else classes + 1 if anomalous else 0 for lesion, anomalous in pixels]
    assert merged["label"].flatten().tolist() == expected
    assert DropAnomalyd("label", num_classes=classes)(merged)["label"].tolist() == labels.tolist()


def test_what_was_not_graded_stays_so():
    assert MergeAnomaly(num_classes=1)(torch.tensor([[255, 0]]), torch.ones(1, 2)).tolist() == [[255, 2]]


def test_a_boolean_mask_gains_a_class():
    assert MergeAnomaly(num_classes=1)(torch.tensor([[True, False]]), torch.ones(1, 2)).tolist() == [[1, 2]]


def test_a_label_that_would_pass_for_the_anomaly_is_refused():
    with pytest.raises(ValueError, match="value 3"):
        MergeAnomaly(num_classes=2)(torch.tensor([[3]]), torch.tensor([[0]]))


def test_a_map_of_another_size_is_not_broadcast():
    with pytest.raises(ValueError, match="does not fit"):
        MergeAnomaly(num_classes=1)(torch.zeros(1, 4, 4, 3), torch.zeros(1, 4, 4, 1))
