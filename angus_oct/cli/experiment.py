"""Repeat the papers' experiments on a labelled dataset.

NAME is guidance, main, backbones (A), patients (B), multi-target (C), lesions (D), anomaly-weight (E), external and
cross-disease (F), residual (G), dilation, anomaly-baselines or all. Join several with commas. Experiments that write to
one folder share their trainings, and a rerun continues.
"""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from angus_oct.cli import options
from angus_oct.cli.train import BACKBONES

STUDY = (
    *("dataset", "output", "classes", "backbones", "preset", "steps", "seeds", "folds", "weights", "method"),
    *("anomaly_models", "anomaly_maps", "radius", "external", "external_classes", "diagnoses", "spacing", "device"),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an experiment, or several with commas")
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a CSV, a datalist, a RETOUCH or nnU-Net folder")
    options.add_output(parser)
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="NAME or NAME=VALUE[+VALUE] (default: all)")
    options.add_spacing(parser)
    options.add_device(parser)

    budget = parser.add_argument_group("budget")
    budget.add_argument("--steps", type=int, metavar="N", help="for each training (default: the preset's)")
    budget.add_argument("--seeds", type=int, default=3, metavar="N", help="(default: 3)")
    budget.add_argument("--folds", type=int, metavar="N", help="(default: the dataset's test set, else 3)")
    budget.add_argument("--jobs", type=int, default=1, metavar="N", help="trainings to run at once (default: 1)")

    models = parser.add_argument_group("models")
    text = f"for A, C, E, external and G; the others use the first (default: {' '.join(BACKBONES)})"
    models.add_argument("--backbones", nargs="+", choices=BACKBONES, default=BACKBONES, metavar="NAME", help=text)
    models.add_argument("--preset", choices=("compact", "paper"), default="compact", help="(default: compact)")
    text = "the class weights that the paper gives for this dataset"
    models.add_argument("--weights", choices=("clinical-trial", "real-world", "retouch"), help=text)
    text = "an id of train.json and its value in JSON; may be repeated"
    models.add_argument("--set", type=_setting, action="append", default=[], metavar="ID=VALUE", help=text)
    maps = models.add_mutually_exclusive_group()
    maps.add_argument("--method", choices=options.METHODS, help="the shipped model for the maps (default: weakand)")
    maps.add_argument("--anomaly-maps", type=Path, metavar="DIR", help="finished maps of every scan, from any model")

    single = parser.add_argument_group("single experiments")
    single.add_argument("--external", type=Path, metavar="DATASET", help="external: the set to test on")
    single.add_argument("--external-classes", nargs="+", metavar="NAME", help="external: its classes, if they differ")
    single.add_argument("--diagnoses", type=Path, metavar="CSV", help="cross-disease: columns patient and diagnosis")
    single.add_argument("--radius", type=int, default=10, metavar="N", help="dilation: in pixels (default: 10)")
    text = "anomaly-baselines: methods, runs or bundles (default: the shipped ones)"
    single.add_argument("--anomaly-models", nargs="+", default=(), metavar="MODEL", help=text)


def run(args: Namespace) -> int:
    from angus_oct import Study, run_experiments

    study = Study(**options.pick(args, *STUDY), settings=dict(args.set))
    return 1 if run_experiments(args.name.split(","), study, jobs=args.jobs) else 0


def _setting(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    try:
        return key, json.loads(value)
    except ValueError as error:
        raise ArgumentTypeError(f"expected ID=VALUE with the value in JSON, as in batch_size=4, not {text}") from error
