import pytest
import torch

from angus_oct.inference.doubt import RateLabelsd, predict_labels_and_doubt

CLASSES = {"irf": 1, "ped": 2, "drusen": 3, "anomaly": 4}


def rated(chances, *, rows=40, fitted=True):
    """One B-scan, in which a box has these probabilities and the rest is surely background."""
    probabilities = torch.eye(5)[0].view(1, 5, 1, 1).repeat(1, 1, 128, 64)
    probabilities[..., :100, :rows] = torch.tensor(chances).view(5, 1, 1)
    labels, doubt = predict_labels_and_doubt(torch.log, probabilities, classes=CLASSES).permute(1, 2, 3, 0).split(1)
    item = RateLabelsd(classes=CLASSES)({"pred": labels * fitted, "unfitted": labels, "doubt": doubt})
    assert item.keys() == {"pred", "review_score", "review_reasons"}
    return item["review_score"], " ".join(item["review_reasons"])


@pytest.mark.parametrize("chances", [[1.0, 0, 0, 0, 0], [0, 1.0, 0, 0, 0], [0.5, 0, 0, 0, 0.5], [0, 0, 0.5, 0.5, 0]])
def test_sure_lesions_score_zero_whatever_the_anomaly_class_and_the_width_decide(chances):
    assert rated(chances) == (0, "")


def test_the_score_is_the_dice_that_is_expected_to_be_lost():
    score, reasons = rated([0.4, 0.6, 0, 0, 0])
    assert score == pytest.approx(1600 / (1600 + 2 * 2400 + 100), abs=0.002)
    assert reasons == "The model is unsure of 40% of its intraretinal fluid."


@pytest.mark.parametrize(
    ("chances", "fitted", "cause"), [([0.6, 0.4, 0, 0, 0], True, "missed"), ([0, 1.0, 0, 0, 0], False, "layers")]
)
def test_a_near_miss_and_a_lesion_in_the_wrong_layer_come_first(chances, fitted, cause):
    score, reasons = rated(chances, fitted=fitted)
    assert score > 0.9 and cause in reasons
