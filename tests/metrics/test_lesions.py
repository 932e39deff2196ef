import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from skimage.measure import label

from angus_oct.metrics.lesions import THRESHOLDS, detection_curve, lesion_dice


def mask(*rows):
    return np.array([[pixel == "#" for pixel in row] for row in rows])


def slow_dice(own, other):
    own, other = label(own, connectivity=2), label(other, connectivity=2)
    for value in range(1, own.max() + 1):
        lesion = own == value
        partners = np.isin(other, other[lesion]) & (other > 0)
        yield 2 * (lesion & partners).sum() / (lesion.sum() + partners.sum())


def test_a_split_lesion_is_one_good_detection_and_two_poor_predictions():
    predicted, reference = lesion_dice(mask("##.##...#"), mask("#####.#.."))
    assert predicted == pytest.approx([4 / 7, 4 / 7, 0])
    assert reference == pytest.approx([8 / 9, 0])


def test_pixels_that_touch_at_a_corner_are_one_lesion():
    diagonal = mask("#.", ".#")
    assert [dice.tolist() for dice in lesion_dice(diagonal, diagonal)] == [[1], [1]]


@given(arrays(bool, (2, 7, 6)))
def test_lesion_dice_equals_a_slow_reference(masks):
    predicted, reference = lesion_dice(*masks)
    assert predicted == pytest.approx(list(slow_dice(*masks)))
    assert reference == pytest.approx(list(slow_dice(*masks[::-1])))


def test_the_curve_counts_lesions_above_each_threshold_and_its_area_is_their_mean():
    dice = [0, 0.5, 0.755, 1]
    curve = detection_curve(dice)
    assert curve[[0, 49, 50, 76, 100]].tolist() == [0.75, 0.75, 0.5, 0.25, 0]
    assert np.trapezoid(curve, THRESHOLDS) == pytest.approx(np.mean(dice), abs=0.005)
    assert np.isnan(detection_curve([])).all()
