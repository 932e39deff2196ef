"""What came out of an experiment and how sure that is, in words, and the terms that its page uses."""

from collections.abc import Sequence

import pandas as pd

from angus_oct.report.style import UNKNOWN, counted

FEW_PATIENTS = 10

TERMS = {
    "ANGUS": "A model that also learns an anomaly class, from an anomaly model's maps, beside the labelled lesions.",
    "Baseline": "The same network, trained in the same way on the labelled lesions alone.",
    "First": "Of a comparison “A → B”, First is the model with A and Second is the one with B.",
    "Backbone": "The network's architecture.",
    "Dice": "The overlap of what a model marks with the labels: 0 is none, and 1 is perfect.",
    "Pooled": "Taken over all test pixels together, so that large lesions count most.",
    "Precision": "The share of what a model marks that is labelled too.",
    "Recall": "The share of what is labelled that a model marks.",
    "Lesion-wise": "Counting lesions instead of pixels, averaged over the overlap at which one counts as found.",
    "AUROC": "The chance that a lesion's pixel scores higher than another: 0.5 is guessing, and 1 is perfect.",
    "Residual": "The part of the anomaly map that lies outside the labelled lesion.",
    "Spearman": "ρ is 1 if two figures always rise together, −1 if one falls as the other rises, and 0 if unrelated.",
    "Interval": "Where a figure falls in 95% of the samples that are drawn again from the test patients.",
    "Seed": "The random start of a training. Another seed gives a somewhat different model.",
    "Fold": "A share of the patients, which is tested by a model that learned from the others.",
}
P_TERM = {"p": "How often chance alone would give an effect this large. Under 0.05 is commonly taken as evidence."}


def terms_in(text: str) -> dict[str, str]:
    return {term: meaning for term, meaning in TERMS.items() if term.lower() in text.lower()}


def of_differences(rows: pd.DataFrame, *, metric: str, sides: Sequence[str]) -> str:
    """`rows` are the comparisons of one metric, each with its two values, their difference and its interval."""
    rows = rows.dropna(subset="difference")
    if rows.empty:
        return "the test scans held nothing to compare them on."
    first, second = sides
    better, worse, unjudged = int((rows["low"] > 0).sum()), int((rows["high"] < 0).sum()), int(rows["low"].isna().sum())
    if len(rows) == 1:
        (row,) = rows.to_dict("records")
        values = f"{decimal(row['baseline'])} ({first}) against {decimal(row['model'])} ({second})"
        found = f"{metric} of {row['class']} was {values}"
        if unjudged:
            return f"{found}, and one test patient cannot show whether that is chance."
        verdict = f"so {second if better else first} is probably better" if better or worse else "which may be chance"
        span = f"95% interval {decimal(row['low'], '+.3f')} to {decimal(row['high'], '+.3f')}"
        return f"{found}, a difference of {decimal(row['difference'], '+.3f')} ({span}), {verdict}."
    outcomes = {
        f"{second} was probably better": better,
        f"{first} was probably better": worse,
        "the difference may be chance": len(rows) - better - worse - unjudged,
        "one test patient is too few to tell": unjudged,
    }
    tally = "; ".join(f"in {count}, {outcome}" for outcome, count in outcomes.items() if count)
    span = _range(rows["difference"], "+.3f")
    found = f"{metric} differed by {span} ({second} less {first}) over {len(rows)} comparisons"
    return f"{found}. By their 95% intervals: {tally}."


def of_correlations(table: pd.DataFrame) -> str:
    rows = table.dropna(subset="spearman") if len(table) else table
    if rows.empty:
        return "Dice or the residual area did not vary, so nothing can be said of their relation."
    span = _range(rows["spearman"], "+.2f")
    clear = f"{(rows['p'] < 0.05).sum()} of {counted(len(rows), 'case')}"
    return (
        f"Spearman's ρ between a B-scan's Dice and its residual area was {span}, with p under 0.05 in {clear}. "
        "That overstates the evidence, since one patient's B-scans are alike."
    )


def of_ranking(rows: pd.DataFrame) -> str:
    """`rows` are the anomaly models' AUROCs, with their intervals."""
    ranked = rows.dropna(subset="value").sort_values("value", ascending=False).to_dict("records")
    if not ranked:
        return "the scans held no labelled lesion to score them on."
    best, *others = ranked
    found = f"{best['model']} reached {'the highest' if others else 'an'} AUROC of {decimal(best['value'])}"
    if pd.isna(best["low"]):
        return f"{found}, and one patient cannot show how sure that is."
    found += f" (95% interval {decimal(best['low'])} to {decimal(best['high'])})"
    if close := [other["model"] for other in others if other["high"] >= best["low"]]:
        return f"{found}, which overlaps with {' and '.join(close)}, so their order is not certain."
    return f"{found}{', clear of the others' if others else ''}."


def doubts(*, patients: int, seeds: int | None) -> list[str]:
    """What the intervals leave out."""
    sentences = []
    if 1 < patients < FEW_PATIENTS:
        sentences.append(
            f"With no more than {patients} test patients, all this is less certain than the figures suggest."
        )
    if seeds == 1:
        sentences.append("Each model was trained with one seed, so the luck of training is not counted.")
    return sentences


def _range(values: pd.Series, layout: str) -> str:
    return " to ".join(dict.fromkeys(decimal(value, layout) for value in (values.min(), values.max())))


def decimal(value: float, layout: str = ".3f") -> str:
    return UNKNOWN if pd.isna(value) else format(value, layout).replace("-", "−")
