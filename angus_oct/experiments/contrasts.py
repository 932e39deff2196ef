"""Which models each experiment sets against each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from angus_oct.errors import InputError
from angus_oct.experiments.study import Model, Study

PATIENT_SHARES = (0.25, 0.5, 0.75, 1.0)
ANOMALY_WEIGHTS = (0.01, 0.1, 1, 2, 5, 10, 50)


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """A paired comparison. Each side is the models that together cover the targets.

    Attributes:
        labels: the columns that tell it from the experiment's other contrasts.
        external: score on the external set.
    """

    labels: Mapping[str, Any] = field(default_factory=dict)
    baselines: Sequence[Model]
    models: Sequence[Model]
    external: bool = False


def against_baseline(models: Sequence[Model], *, external: bool = False, **labels: Any) -> Contrast:
    baselines = [replace(model, guide="baseline", anomaly_weight=None) for model in models]
    return Contrast(labels=labels, baselines=baselines, models=models, external=external)


def one_per_target(study: Study, targets: Sequence[str] = (), **traits: Any) -> list[Model]:
    traits = {"backbone": study.backbones[0], **traits}
    return [Model(targets=(target,), **traits) for target in targets or study.data.classes]


def main(study: Study) -> Iterator[Contrast]:
    yield against_baseline(one_per_target(study), backbone=study.backbones[0])


def backbones(study: Study) -> Iterator[Contrast]:
    for backbone in study.backbones:
        yield against_baseline(one_per_target(study, backbone=backbone), backbone=backbone)


def patient_shares(study: Study) -> Iterator[Contrast]:
    for share in PATIENT_SHARES:
        yield against_baseline(one_per_target(study, patient_share=share), patients=f"{share:.0%}")


def multi_target(study: Study) -> Iterator[Contrast]:
    for backbone in study.backbones:
        yield against_baseline([Model(targets=tuple(study.data.classes), backbone=backbone)], backbone=backbone)


def anomaly_weights(study: Study) -> Iterator[Contrast]:
    for backbone in study.backbones:
        for weight in ANOMALY_WEIGHTS:
            model = Model(targets=tuple(study.data.classes), backbone=backbone, anomaly_weight=weight)
            yield against_baseline([model], backbone=backbone, weight=f"{weight:g}")


def external(study: Study) -> Iterator[Contrast]:
    targets = [target for target in study.data.classes if target in study.external_data.classes]
    if not targets:
        raise InputError("the external set has none of the classes; name its own with --external-classes")
    for backbone in study.backbones:
        yield against_baseline(one_per_target(study, targets, backbone=backbone), external=True, backbone=backbone)


def cross_disease(study: Study) -> Iterator[Contrast]:
    diagnoses, counts = study.patient_diagnoses, study.data.value_counts
    diseases = sorted(set(diagnoses.values()))

    def patients_with(target: str, disease: str) -> set[str]:
        items = [item for item in study.data.items if diagnoses[item["patient"]] == disease and item["split"] != "test"]
        label = study.data.classes.index(target) + 1
        return {item["patient"] for item in items if label in map(item["label_values"].get, counts[item["name"]])}

    targets = [name for name in study.data.classes if all(len(patients_with(name, of)) > 1 for of in diseases)]
    if not targets:
        raise InputError("no class occurs in two training patients of every diagnosis")
    for disease in diseases:
        yield against_baseline(one_per_target(study, targets, disease=disease), trained_on=disease)


def dilation(study: Study) -> Iterator[Contrast]:
    guided, dilated = one_per_target(study), one_per_target(study, guide="dilation")
    yield against_baseline(guided, comparison="none → anomaly maps")
    yield against_baseline(dilated, comparison="none → dilated masks")
    yield Contrast(labels={"comparison": "dilated masks → anomaly maps"}, baselines=dilated, models=guided)
