import numpy as np
import pandas as pd
import pytest
from scipy import stats

from angus_oct.metrics.statistics import MEAN, compare, estimate

VALUES = np.random.default_rng(0).random((2, 30))


def observations(values, *, per_patient=1, name="irf"):
    units = np.arange(len(values))
    columns = {"patient": (units // per_patient).astype(str), "unit": units, "numerator": values, "denominator": 1}
    return pd.DataFrame({"class": name, "metric": "dice", **columns})


def test_the_interval_equals_scipy():
    row = estimate(observations(VALUES[0])).iloc[0]
    expected = stats.bootstrap([VALUES[0]], np.mean, method="percentile", rng=1).confidence_interval
    assert [row["low"], row["high"]] == pytest.approx(expected, abs=0.01)


def test_more_bscans_of_the_same_patients_do_not_narrow_the_interval():
    once, tenfold = (estimate(observations(VALUES[0].repeat(n), per_patient=n)).iloc[0] for n in (1, 10))
    assert [tenfold["low"], tenfold["high"]] == pytest.approx([once["low"], once["high"]])


def test_one_patient_gives_no_interval():
    assert estimate(observations(VALUES[0], per_patient=30))[["low", "high"]].isna().all(axis=None)


def test_the_paired_test_equals_scipy_whatever_the_order_of_the_rows():
    row = compare(observations(VALUES[0]), observations(VALUES[1])[::-1]).iloc[0]
    assert row["p"] == pytest.approx(stats.wilcoxon(*VALUES).pvalue)
    assert row["difference"] == pytest.approx(VALUES[1].mean() - VALUES[0].mean())


def test_the_interval_of_a_difference_is_paired():
    row = compare(observations(VALUES[0]), observations(VALUES[0] + 0.01)).iloc[0]
    assert [row["low"], row["high"]] == pytest.approx([0.01, 0.01])


def test_equal_models_do_not_differ():
    assert compare(observations(VALUES[0]), observations(VALUES[0])).loc[0, ["difference", "p"]].tolist() == [0, 1]


def test_repeating_a_seed_adds_no_pairs():
    first, second = map(observations, VALUES)
    pd.testing.assert_frame_equal(compare(pd.concat([first] * 3), pd.concat([second] * 3)), compare(first, second))


def test_models_are_compared_on_the_classes_that_both_have():
    both = pd.concat([observations(VALUES[0]), observations(VALUES[1], name="srf")])
    assert estimate(both).set_index("class").loc[MEAN, "value"] == pytest.approx(VALUES.mean())
    assert compare(both, observations(VALUES[1]))["class"].tolist() == ["irf"]
