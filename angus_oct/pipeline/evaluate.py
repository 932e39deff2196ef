"""Scores models on a labelled dataset, pools the folds of a cross-validation, and compares models."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from angus_oct.errors import InputError
from angus_oct.io.tables import is_our_table
from angus_oct.metrics.observations import observe
from angus_oct.metrics.scores import Scores
from angus_oct.metrics.statistics import compare
from angus_oct.metrics.tables import (
    METRICS,
    SCORES,
    by_group,
    stack,
    summarise,
    write_details,
    write_summary,
    write_table,
)
from angus_oct.pipeline.bundles import find_bundle, given, open_workflow
from angus_oct.runtime.bundle_files import read_training_record
from angus_oct.runtime.devices import rank

COMPARISON = "comparison.csv"
FOLD_IDS = ("fold", "scans", "seed")  # the settings in which the runs of one cross-validation may differ


def evaluate_bundle(bundle: Path, output_dir: Path, settings: Mapping[str, Any]) -> None:
    """Run any bundle's `evaluate.json`."""
    with open_workflow(bundle, ["evaluate"], given(settings) | {"output_dir": output_dir}) as workflow:
        workflow.run()


def evaluate(
    dataset: str | Path, output_dir: str | Path, *, models: Sequence[str | Path] = (), **settings: Any
) -> tuple[dict[str, Path], pd.DataFrame | None]:
    """Score segmenters, by default the shipped one, each on patients that it has not seen.

    Runs with the same settings and different test patients are one cross-validated model. One model's results are
    written to `output_dir`. Several get a folder each, and are compared with the first in comparison.csv.

    Args:
        settings: ids of the `angus` bundle's `evaluate.json`.

    Returns:
        Each model's result folder, and the comparison if there is one.
    """
    output_dir, settings = Path(output_dir), {"dataset_dir": Path(dataset), **settings}
    bundles = _named([find_bundle("angus", model) for model in models]) or {"shipped": find_bundle("angus")}
    folders = {name: output_dir / name if len(bundles) > 1 else output_dir for name in bundles}
    for name, bundle in bundles.items():
        evaluate_bundle(bundle, folders[name], settings)
    if rank() > 0:
        return {}, None

    scores = {name: Scores.load(folder / SCORES) for name, folder in folders.items()}
    groups, results = _cross_validations(bundles, scores), {}
    for first, *others in groups:
        name = f"{first} and {len(others)} more" if others else first
        results[name] = folders[first]
        if others:
            results[name] = output_dir / f"{first}-pooled" if len(groups) > 1 else output_dir
            scores[name] = _pool([folders[fold] for fold in (first, *others)], results[name])

    if is_our_table(output_dir / COMPARISON, ["baseline_name", "name"]):
        (output_dir / COMPARISON).unlink(missing_ok=True)
    baseline, *rivals = results
    if not rivals:
        return results, None
    (output_dir / METRICS).unlink(missing_ok=True)
    comparison = stack({name: _paired(scores[baseline], scores[name], name) for name in rivals}, "name")
    comparison.insert(0, "baseline_name", baseline)
    write_table(output_dir / COMPARISON, comparison)
    return results, comparison


def _named(bundles: Sequence[Path]) -> dict[str, Path]:
    """Each bundle under its run's name, numbered if two runs share one."""
    names = [(path.parent if path.name == "angus" else path).name for path in map(Path.resolve, bundles)]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return dict(zip(names, bundles, strict=True))


def _cross_validations(bundles: Mapping[str, Path], scores: Mapping[str, Scores]) -> list[list[str]]:
    recipes = {
        name: read_training_record(bundle).get("settings", {}) | dict.fromkeys(FOLD_IDS)
        for name, bundle in bundles.items()
    }
    patients = {name: set(scores[name].bscans["patient"]) for name in bundles}
    groups: list[list[str]] = []
    for name in bundles:
        for group in groups:
            if all(recipes[name] == recipes[other] and patients[name].isdisjoint(patients[other]) for other in group):
                group.append(name)
                break
        else:
            groups.append([name])
    return groups


def _pool(folds: Sequence[Path], output_dir: Path) -> Scores:
    scores = Scores.join(Scores.load(folder / SCORES) for folder in folds)
    warnings = {warning for folder in folds for warning in json.loads((folder / METRICS).read_bytes())["warnings"]}
    write_details(output_dir, scores)
    write_summary(output_dir, summarise(scores), warnings=sorted(warnings))
    return scores


def _paired(baseline: Scores, model: Scores, name: str) -> pd.DataFrame:
    for column in ("scan", "class"):
        shared = set(baseline.bscans[column]) & set(model.bscans[column])
        if not shared:
            raise InputError(
                f"{name} and the first model were scored on no common {column}, so they cannot be compared, and their "
                "settings differ, so they are not folds of one model. Each one's own results are written."
            )
        baseline, model = baseline.where(column, shared), model.where(column, shared)
    return by_group(
        baseline.bscans["group"],
        lambda groups: compare(observe(baseline.where("group", groups)), observe(model.where("group", groups))),
    )
