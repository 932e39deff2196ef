"""Score segmenters against labelled scans that they were not trained on.

Give --model several times to pool the folds of a cross-validation, or to compare models with the first.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from angus_oct.cli import options

SHOWN = [
    "pooled_dice",
    "pooled_precision",
    "pooled_recall",
    "bscan_dice",
    "lesion_precision_area",
    "lesion_recall_area",
]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a CSV, a datalist, a RETOUCH or nnU-Net folder")
    options.add_output(parser)
    text = "a trained run or bundle; may be repeated (default: the shipped one)"
    parser.add_argument("--model", type=Path, action="extend", nargs="+", default=[], metavar="RUN", help=text)
    text = "the dataset's classes, as NAME or NAME=VALUE[+VALUE] (default: as the model was trained)"
    parser.add_argument("--classes", nargs="+", metavar="NAME", help=text)
    patients = parser.add_mutually_exclusive_group()
    patients.add_argument("--fold", metavar="K/N", help="score this patient fold (default: the one a run held out)")
    patients.add_argument("--all-patients", action="store_true", help="score even those that the model has seen")
    parser.add_argument("--anomaly-maps", type=Path, metavar="DIR", help="also count the residual anomalous area")
    options.add_spacing(parser)
    options.add_device(parser)


def run(args: Namespace) -> int:
    import pandas as pd

    from angus_oct.pipeline.evaluate import evaluate

    settings = options.pick(args, "classes", "fold", "all_patients", "spacing", "device")
    results, comparison = evaluate(
        args.dataset, args.output, models=args.model, anomaly_dir=args.anomaly_maps, **settings
    )

    def show(title: str, table: pd.DataFrame, columns: list[str]) -> None:
        rows = table[(table["group"].fillna("") == "") & table["metric"].isin([*SHOWN, "false_bscan_share"])]
        print(f"{title}\n{rows[columns].to_string(index=False, float_format='{:.3f}'.format, na_rep='')}\n")

    for name, folder in results.items():
        path = folder / "metrics.csv"
        show(f"{name}: {path}", pd.read_csv(path), ["class", "metric", "value", "low", "high"])
    if comparison is not None:
        columns = ["name", "class", "metric", "difference", "low", "high", "p"]
        show(f"Against {next(iter(results))}: {args.output / 'comparison.csv'}", comparison, columns)
    return 0
