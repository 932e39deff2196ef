"""What the experiments on one dataset share: its settings, and the models that they train."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from angus_oct.datasets.classes import parse_classes, parse_ignored
from angus_oct.datasets.labelled import LabelledDataset, read_dataset
from angus_oct.errors import InputError
from angus_oct.experiments.class_weights import paper_weights
from angus_oct.experiments.dilation import DilationJob
from angus_oct.experiments.diseases import read_diagnoses, write_disease_split
from angus_oct.experiments.training import TEST_IDS, Training
from angus_oct.pipeline import AnomalyJob, find_bundle, run_cohort
from angus_oct.pipeline.jobs import Job
from angus_oct.results.record import fingerprint

DEFAULT_FOLDS = 3
OWN_IDS = {*TEST_IDS, "output_dir", "baseline", "from_scratch", "backbone", "patient_share", "seed", "steps", "minutes"}


@dataclass(frozen=True, kw_only=True)
class Model:
    """A configuration that is trained once for each seed and fold.

    Attributes:
        guide: where the extra class comes from.
        anomaly_weight: `None` for the study's own.
        disease: train on this diagnosis alone, and test on the others.
    """

    targets: tuple[str, ...]
    backbone: str
    guide: Literal["baseline", "anomaly", "dilation"] = "anomaly"
    patient_share: float = 1.0
    anomaly_weight: float | None = None
    disease: str | None = None


@dataclass(kw_only=True)
class Study:
    """A dataset and a budget. The attributes are the options of `angus experiment`.

    Attributes:
        settings: further ids of the `angus` bundle's `train.json`, for every training.
    """

    dataset: Path
    output: Path
    classes: Sequence[str] | None = None
    backbones: Sequence[str] = ("unet",)
    preset: str = "compact"
    steps: int | None = None
    seeds: int = 3
    folds: int | None = None
    weights: str | None = None
    method: str | None = None
    anomaly_models: Sequence[str] = ()
    anomaly_maps: Path | None = None
    radius: int = 10
    external: Path | None = None
    external_classes: Sequence[str] | None = None
    diagnoses: Path | None = None
    spacing: Sequence[float] | None = None
    device: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, least in {"steps": 1, "seeds": 1, "folds": 2, "radius": 1}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"--{name} must be at least {least}, not {value}")
        if taken := sorted(self.settings.keys() & OWN_IDS):
            raise InputError(f"--set cannot change {', '.join(taken)}, which the experiment and its options decide")
        self.data: LabelledDataset = read_dataset(self.dataset, self.classes)
        self._maps: dict[str, Path] = {}

    @cached_property
    def fold_names(self) -> list[str | None]:
        """The dataset's own test set if it has one and no folds are asked for, else cross-validation."""
        if self.folds is None and any(item["split"] == "test" for item in self.data.items):
            return [None]
        count = self.folds or DEFAULT_FOLDS
        return [f"{number}/{count}" for number in range(1, count + 1)]

    @cached_property
    def patient_diagnoses(self) -> dict[str, str]:
        return read_diagnoses(self.diagnoses, self.data) if self.diagnoses else {}

    @cached_property
    def external_data(self) -> LabelledDataset:
        data = read_dataset(self.external or "", self.external_classes or self.classes)
        own = {fingerprint(item["image"]) for item in self.data.items}
        if shared := [item["name"] for item in data.items if fingerprint(item["image"]) in own]:
            raise InputError(f"{len(shared)} of the external scans are also in {self.dataset}, such as {shared[0]}")
        return data

    def trainings(self, model: Model, seed: int, *, external: bool = False) -> list[Training]:
        """The model's training on each fold, which are named for what sets them apart. Their maps are made here."""
        settings = self._settings(model) | {"seed": seed}
        parts = [*model.targets, model.backbone, model.guide, *filter(None, [model.disease])]
        parts += [f"share{model.patient_share:g}"] * (model.patient_share < 1)
        if model.anomaly_weight not in (None, settings["anomaly_weight"]):
            settings["anomaly_weight"] = model.anomaly_weight
            parts.append(f"weight{model.anomaly_weight:g}")
        name = _safe("_".join([*parts, f"seed{seed}"]))
        return [
            Training(
                folder=self.output / "trainings" / (f"{name}_fold{fold.replace('/', 'of')}" if fold else name),
                preset=self.preset,
                settings=settings | {"fold": fold},
                external=self._external_settings(model) if external else None,
            )
            for fold in ([None] if model.disease else self.fold_names)
        ]

    def _settings(self, model: Model) -> dict[str, Any]:
        defaults = json.loads((find_bundle("angus") / "configs" / "train.json").read_bytes())
        return {
            "anomaly_weight": defaults["anomaly_weight"],
            **(paper_weights(self.weights, model.targets, model.backbone) if self.weights else {}),
            **self.settings,
            "dataset_dir": self._disease_split(model.disease) if model.disease else self.dataset,
            "classes": self._class_choice(model.targets, self.data),
            "anomaly_dir": self._maps_for(model),
            "baseline": model.guide == "baseline",
            "from_scratch": True,
            "backbone": model.backbone,
            "patient_share": model.patient_share,
            "steps": self.steps,
            "spacing": self.spacing,
            "device": self.device,
        }

    def _external_settings(self, model: Model) -> dict[str, Any]:
        classes = self._class_choice(model.targets, self.external_data)
        return {"dataset_dir": self.external, "classes": classes, "all_patients": True, "device": self.device}

    def _class_choice(self, targets: Sequence[str], data: LabelledDataset) -> list[str]:
        """Some of the dataset's classes, and what is not graded, as `--classes` takes them."""
        chosen = self.classes if data is self.data else self.external_classes or self.classes
        terms = {target: parse_classes(chosen).get(target) or _values_of(target, data) for target in targets}
        terms |= {"ignore": ignored} if (ignored := parse_ignored(chosen)) else {}
        return [f"{name}={'+'.join(values)}" if values else name for name, values in terms.items()]

    def _disease_split(self, disease: str) -> Path:
        path = self.output / "datalists" / f"{_safe(disease)}.json"
        write_disease_split(path, self.data, self.patient_diagnoses, train_on=disease)
        return path

    def _maps_for(self, model: Model) -> Path | None:
        if model.guide == "baseline":
            return None
        if model.guide == "anomaly" and self.anomaly_maps:
            return self.anomaly_maps
        name = _safe("_".join(["dilated", *model.targets])) if model.guide == "dilation" else "anomaly"
        if name not in self._maps:
            folder = self.output / "maps" / name
            if failures := run_cohort([item["image"] for item in self.data.items], folder, self._map_job(model)):
                raise InputError(f"{len(failures)} of the scans cannot be used; the causes stand above")
            self._maps[name] = folder
        return self._maps[name]

    def _map_job(self, model: Model) -> Job:
        if model.guide == "anomaly":
            return AnomalyJob(
                method=self.method, preset=self.preset, device=self.device, spacing=self.spacing, map_only=True
            )
        labels = [self.data.classes.index(target) + 1 for target in model.targets]
        return DilationJob(self.data.items, labels=labels, radius=self.radius)


def _values_of(target: str, data: LabelledDataset) -> list[str]:
    """The stored values of a class. There are none to give where masks name their classes and number them freely."""
    label = data.classes.index(target) + 1
    meanings = {
        (value, item["label_values"].get(value) == label)
        for item in data.items
        for value in data.value_counts[item["name"]]
    }
    values = sorted(value for value, is_target in meanings if is_target)
    if not values:
        raise InputError(f"no mask holds the class {target}")
    return [] if any((value, False) in meanings for value in values) else list(map(str, values))


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]", "-", name)
