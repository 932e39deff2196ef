import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from angus_oct.metrics.anomaly import ANY_LESION, count_anomalies, summarise_anomalies


def summary(marked, score, reference, retina):
    arrays = (np.reshape(array, (-1, 1, 2)) for array in (marked, score, reference))
    counts = count_anomalies(*arrays, retina=np.reshape(retina, (-1, 1, 2)), classes=["irf", "srf"], patient="a")
    return summarise_anomalies([counts]).set_index(["class", "metric"])["value"]


def test_worked_example():
    marked = [1, 1, 0, 1, 0, 0, 1, 0]
    values = summary(marked, marked, reference=[1, 2, 2, 0, 0, 0, 0, 0], retina=[0, 1, 1, 1, 1, 1, 0, 0])
    assert values[ANY_LESION].to_dict() == pytest.approx(
        {"share_marked": 1 / 2}
        | dict.fromkeys(["coverage", "pooled_dice", "pooled_precision", "pooled_recall", "pixel_auroc"], 2 / 3)
    )
    assert (values["irf", "class_coverage"], values["srf", "class_coverage"]) == (1, 0.5)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e7])
def test_pixel_auroc_equals_scikit_learn_at_any_scale_and_sign(scale):
    rng = np.random.default_rng(0)
    reference, retina = rng.random((2, 4000)) < 0.3
    score = scale * rng.normal(reference)
    inside = retina | reference
    values = summary(score > 0, score, reference, retina)
    assert values[ANY_LESION, "pixel_auroc"] == pytest.approx(roc_auc_score(reference[inside], score[inside]), abs=1e-4)


def test_healthy_scans_give_only_the_share_marked():
    assert summary([1, 0], [1, 0], [0, 0], [1, 1]).to_dict() == {(ANY_LESION, "share_marked"): 0.5}
