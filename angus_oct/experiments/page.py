"""Writes an experiment's folder: its tables, its figure and its page."""

import io
import json
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from angus_oct.experiments import verdicts
from angus_oct.experiments.catalogue import Experiment
from angus_oct.experiments.contrasts import Contrast
from angus_oct.experiments.findings import Findings
from angus_oct.experiments.study import Study
from angus_oct.io.files import write_whole
from angus_oct.metrics.tables import write_table
from angus_oct.report import render_page
from angus_oct.report.style import counted
from angus_oct.runtime.devices import select_device

PAGE = "report.html"


def write_experiment(folder: Path, experiment: Experiment, study: Study, contrasts: Sequence[Contrast]) -> Path:
    findings, picture = experiment.report(study, contrasts), io.BytesIO()
    findings.figure.savefig(picture, format="png", dpi=130)
    for name, table in findings.tables.items():
        write_table(folder / f"{name}.csv", table)
    write_whole(folder / "figure.png", picture.getvalue())
    setup, opening = _setup(study, contrasts), _opening(study, contrasts, findings)
    columns = list(findings.rows[0]) if findings.rows else []
    terms = verdicts.terms_in(
        " ".join(["Dice", opening, findings.note, *columns, *setup.values(), *_metrics(findings)])
    )
    terms |= verdicts.P_TERM if "p" in columns else {}
    context = {"experiment": experiment, "findings": findings, "setup": setup, "opening": opening, "terms": terms}
    write_whole(folder / PAGE, render_page("experiment.html", figure=Image.open(picture), **context))
    return folder / PAGE


def _opening(study: Study, contrasts: Sequence[Contrast], findings: Findings) -> str:
    """What was done, what came out, and how sure that is."""
    items = study.data.items
    data = f"{counted(len(items), 'scan')} of {counted(_patients(items), 'patient')}"
    done = f"Anomaly models that never saw a label were scored on {data}"
    if contrasts:
        done = f"Models were trained with and without an anomaly class, and tested on unseen patients, using {data}"
        if contrasts[0].external and study.external:
            items = study.external_data.items
        elif len(study.fold_names) == 1:
            items = [item for item in items if item["split"] == "test"] or items
    doubts = verdicts.doubts(patients=_patients(items), seeds=study.seeds if contrasts else None)
    return " ".join([f"{done}: {findings.outcome}", *doubts])


def _patients(items: Sequence[dict]) -> int:
    return len({item["patient"] for item in items})


def _metrics(findings: Findings) -> set[str]:
    return {row.get("Metric", "") for row in findings.rows}


def _setup(study: Study, contrasts: Sequence[Contrast]) -> dict[str, str]:
    items = study.data.items
    setup = {
        "Dataset": f"{study.dataset.name}: {len(items)} scans of {_patients(items)} patients",
        "Classes": ", ".join(study.data.classes),
        "Device": select_device(study.device).type,
    }
    if not contrasts:
        return setup
    models, folds = [model for contrast in contrasts for model in contrast.models], len(study.fold_names)
    tested = f"every patient once, in {folds} folds" if folds > 1 else "the dataset's test patients"
    if contrasts[0].external and study.external:
        tested = f"{study.external.name}: {len(study.external_data.items)} scans, by every fold's model"
    elif models[0].disease:
        tested = "the patients with other diagnoses"
    length = f"{study.steps} steps" if study.steps else "its default length"
    return setup | {
        "Training": f"from scratch, {study.preset} preset, {length}",
        "Seeds": str(study.seeds),
        "Tested on": tested,
        "Anomaly maps": study.anomaly_maps.name if study.anomaly_maps else study.method or "weakand",
        "Dilation": f"{study.radius} pixels" if any(model.guide == "dilation" for model in models) else "",
        "Class weights": f"the paper's for {study.weights}" if study.weights else "",
        "Other settings": json.dumps(study.settings) if study.settings else "",
    }
