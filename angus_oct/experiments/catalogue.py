"""The experiments, in the order in which `all` runs them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from angus_oct.experiments import contrasts, figures, findings
from angus_oct.experiments.contrasts import Contrast
from angus_oct.experiments.findings import Findings, comparison
from angus_oct.experiments.study import Study


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """`needs` names an attribute of the study without which it cannot run."""

    title: str
    question: str
    plan: Callable[[Study], Iterable[Contrast]]
    report: Callable[[Study, Sequence[Contrast]], Findings]
    needs: str | None = None


_BY_BACKBONE = partial(comparison, plot=partial(figures.bars, across="backbone"))
_PAIR = ("First", "Second")

EXPERIMENTS = {
    "guidance": Experiment(
        title="Does anomaly guidance help?",
        question="What the anomaly class changes, in overlap and in lesions found, all else being equal.",
        plan=contrasts.main,
        report=findings.guidance,
    ),
    "main": Experiment(
        title="ANGUS against the baseline",
        question="One model for each target, with and without the anomaly class (the paper's table 1).",
        plan=contrasts.main,
        report=_BY_BACKBONE,
    ),
    "lesions": Experiment(
        title="D: lesion-wise detection",
        question="How many lesions are found, and how many of those found are real (figure 7).",
        plan=contrasts.main,
        report=findings.lesion_wise,
    ),
    "dilation": Experiment(
        title="Control: dilated lesion masks",
        question="Whether a rim around the labels does as much as an anomaly model's maps.",
        plan=contrasts.dilation,
        report=partial(comparison, plot=partial(figures.bars, across="comparison", sides=_PAIR), sides=_PAIR),
    ),
    "backbones": Experiment(
        title="A: backbones",
        question="Whether the effect depends on the network (table 2).",
        plan=contrasts.backbones,
        report=_BY_BACKBONE,
    ),
    "residual": Experiment(
        title="G: residual anomalous area",
        question="Whether Dice depends on how much of the anomaly map lies outside the lesion.",
        plan=contrasts.backbones,
        report=findings.residual_area,
    ),
    "external": Experiment(
        title="F.1: an external set",
        question="The models of experiment A on another source's scans, without retraining (figure 9).",
        plan=contrasts.external,
        report=_BY_BACKBONE,
        needs="external",
    ),
    "patients": Experiment(
        title="B: fewer training patients",
        question="The effect with 25, 50, 75 and 100% of the training patients (figure 6).",
        plan=contrasts.patient_shares,
        report=partial(comparison, plot=partial(figures.lines, across="patients", panel="class")),
    ),
    "multi-target": Experiment(
        title="C: all targets at once",
        question="One model for all targets together (table 3).",
        plan=contrasts.multi_target,
        report=_BY_BACKBONE,
    ),
    "cross-disease": Experiment(
        title="F.2: unseen diseases",
        question="Trained on one diagnosis, tested on the others (figure 10).",
        plan=contrasts.cross_disease,
        report=partial(comparison, plot=partial(figures.bars, across="trained_on")),
        needs="diagnoses",
    ),
    "anomaly-weight": Experiment(
        title="E: the anomaly class's weight",
        question="The multi-target model, with the anomaly class weighing 0.01 to 50 in the loss (figure 8).",
        plan=contrasts.anomaly_weights,
        report=partial(
            comparison, plot=partial(figures.lines, across="weight", panel="backbone"), metrics=findings.OVERLAP[:2]
        ),
    ),
    "anomaly-baselines": Experiment(
        title="Anomaly models against lesion labels",
        question="How well each anomaly model finds the labelled lesions, never having seen a label.",
        plan=lambda study: (),
        report=findings.anomaly_models,
    ),
}

ALIASES = {
    "a": ["backbones"],
    "b": ["patients"],
    "c": ["multi-target"],
    "d": ["lesions"],
    "e": ["anomaly-weight"],
    "f": ["external", "cross-disease"],
    "g": ["residual"],
    "all": list(EXPERIMENTS),
}
