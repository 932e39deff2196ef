"""From finished trainings to an experiment's tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from angus_oct.experiments.contrasts import Contrast
from angus_oct.experiments.study import Model, Study
from angus_oct.experiments.training import EXTERNAL, TEST
from angus_oct.metrics.observations import observe, totals
from angus_oct.metrics.scores import Scores
from angus_oct.metrics.statistics import MEAN, compare
from angus_oct.metrics.tables import SCORES, by_group, detection_curves


def replicates(study: Study, models: Sequence[Model], *, external: bool = False) -> list[Scores]:
    """One set of scores for each seed, its folds pooled. On an external set each fold's models give one too."""
    results = []
    for seed in range(study.seeds):
        folders = [[training.folder for training in study.trainings(model, seed)] for model in models]
        folds = [
            Scores.join(Scores.load(folder / (EXTERNAL if external else TEST) / SCORES) for folder in fold)
            for fold in zip(*folders, strict=True)
        ]
        results += folds if external else [Scores.join(folds)]
    return results


def comparison_table(study: Study, contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """Every metric of every contrast over all seeds, and the range of the differences between single seeds."""
    return pd.concat([_labelled(_compared(study, contrast), contrast) for contrast in contrasts], ignore_index=True)


def curve_table(study: Study, contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """The lesion-wise precision and recall curves of both sides, over the lesions of all seeds."""
    tables = [
        _labelled(detection_curves(Scores.join(replicates(study, models))).assign(side=side), contrast)
        for contrast in contrasts
        for side, models in {"baseline": contrast.baselines, "model": contrast.models}.items()
    ]
    return pd.concat(tables, ignore_index=True)


def residual_table(study: Study, contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """For each B-scan with a lesion: the guided model's Dice, as a mean over the seeds, and the residual area."""
    tables = []
    for contrast in contrasts:
        bscans = pd.concat(totals(scores, "bscan") for scores in replicates(study, contrast.models))
        means = bscans.groupby(["class", "patient", "scan", "bscan"])[["dice", "residual"]].mean()
        tables.append(_labelled(means.dropna().reset_index(), contrast))
    return pd.concat(tables, ignore_index=True)


def correlation_table(residuals: pd.DataFrame) -> pd.DataFrame:
    """Spearman's correlation of Dice with the residual area. It is undefined where either is constant."""
    from scipy.stats import spearmanr

    rows = []
    for (backbone, name), bscans in residuals.groupby(["backbone", "class"], sort=False):
        varies = bscans[["dice", "residual"]].nunique().min() > 1
        rho, p = spearmanr(bscans["dice"], bscans["residual"]) if varies else (np.nan, np.nan)
        rows.append({"backbone": backbone, "class": name, "spearman": rho, "p": p, "bscans": len(bscans)})
    return pd.DataFrame(rows)


def _compared(study: Study, contrast: Contrast) -> pd.DataFrame:
    sides = [replicates(study, models, external=contrast.external) for models in (contrast.baselines, contrast.models)]

    def table_of(groups: set[str]) -> pd.DataFrame:
        baselines, models = ([observe(scores.where("group", groups)) for scores in side] for side in sides)
        gains = pd.concat([_values(new) - _values(old) for old, new in zip(baselines, models, strict=True)], axis=1)
        spread = pd.DataFrame({"least_gain": gains.min(axis=1), "greatest_gain": gains.max(axis=1)})
        return compare(pd.concat(baselines), pd.concat(models)).join(spread, on=["class", "metric"])

    return by_group(sides[0][0].bscans["group"], table_of)


def _values(observations: pd.DataFrame) -> pd.Series:
    sums = observations.groupby(["class", "metric"])[["numerator", "denominator"]].sum()
    values = sums["numerator"] / sums["denominator"]
    return pd.concat([values, pd.concat({MEAN: values.groupby("metric").mean()}, names=["class"])])


def _labelled(table: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    return table.assign(**contrast.labels)[[*contrast.labels, *table.columns]]
