import numpy as np
import pandas as pd
import pytest

from angus_oct.experiments import verdicts

GAIN, LOSS, UNCLEAR, ALONE = (0.05, 0.02, 0.08), (-0.05, -0.08, -0.02), (0.01, -0.02, 0.04), (0.2, np.nan, np.nan)


@pytest.mark.parametrize(
    ("differences", "said"),
    [
        ([GAIN], "0.600 (Old) against 0.650 (New), a difference of +0.050 (95% interval +0.020 to +0.080), so New is"),
        ([LOSS], "so Old is probably better"),
        ([UNCLEAR], "which may be chance"),
        ([ALONE], "one test patient cannot show"),
        ([GAIN, GAIN, LOSS, UNCLEAR], "in 2, New was probably better; in 1, Old was probably better; in 1, the diff"),
        ([(np.nan,) * 3], "nothing to compare"),
    ],
)
def test_a_difference_is_called_real_only_if_its_interval_excludes_zero(differences, said):
    rows = pd.DataFrame(differences, columns=["difference", "low", "high"])
    rows = rows.assign(baseline=0.6, model=0.6 + rows["difference"], **{"class": "irf"})
    assert said in verdicts.of_differences(rows, metric="Dice", sides=("Old", "New"))


@pytest.mark.parametrize(("high", "said"), [(0.86, "overlaps with b"), (0.82, "clear of the others")])
def test_a_ranking_says_whether_its_order_is_sure(high, said):
    rows = pd.DataFrame([("b", 0.8, 0.7, high), ("a", 0.9, 0.85, 0.95)], columns=["model", "value", "low", "high"])
    assert verdicts.of_ranking(rows).startswith("a reached the highest AUROC of 0.900")
    assert said in verdicts.of_ranking(rows)


def test_correlations_give_their_range_and_count():
    table = pd.DataFrame({"spearman": [-0.4, 0.1, np.nan], "p": [0.01, 0.5, np.nan]})
    assert "−0.40 to +0.10, with p under 0.05 in 1 of 2 cases" in verdicts.of_correlations(table)
    assert "did not vary" in verdicts.of_correlations(table[2:])
