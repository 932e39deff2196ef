"""Held-out Dice against training time, for nnU-Net and for us: `python -m benchmarks.peers.nnunet_race DUKE`.

Both start from scratch on the same patients, one after the other. Weights from fixed times are scored afterwards.
"""

import copy
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from ignite.engine import Events
from monai.engines import SupervisedTrainer
from PIL import Image

from angus_oct.datasets.labelled import read_dataset
from angus_oct.datasets.splits import split_dataset
from angus_oct.io import read_scan
from angus_oct.pipeline import AnomalyJob, Predictor, find_bundle, run_cohort
from angus_oct.pipeline.bundles import open_workflow
from benchmarks.peers.nnunet_setup import DUKE_SPACING, copy_images, train_nnunet
from benchmarks.timing import Figure, Row, new_folder, run_parts

MARKS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)  # of the time


class Snapshot(NamedTuple):
    seconds: float
    steps: int
    fluid: np.ndarray  # (test image, axial, lateral)


def run_nnunet(args: Namespace, split: dict[str, list[dict]], marks: Sequence[float]) -> list[Snapshot]:
    """nnU-Net selects no weights, so it also trains on the patient that we validate on."""
    folder = new_folder(args)
    test = copy_images((item["image"].path for item in split["test"]), folder / "test")
    options = ("--device", args.device, "--test", test, "--marks", *marks)
    train_nnunet(args.nnunet, folder, split["train"] + split["validate"], *options)
    saved = np.load(folder / "test.npz")
    return list(map(Snapshot, saved["seconds"].tolist(), saved["steps"].tolist(), saved["labels"] == 1))


def run_ours(args: Namespace, split: dict[str, list[dict]], marks: Sequence[float], fold: str) -> list[Snapshot]:
    """The clock includes the anomaly maps and validation. The last snapshot is the finished bundle."""
    folder, common = new_folder(args), {"device": args.device, "spacing": DUKE_SPACING}
    job, started = AnomalyJob(map_only=True, **common), time.monotonic()
    run_cohort([item["image"] for item in split["train"]], folder / "maps", job)
    history: list[tuple[float, int, dict]] = []

    def keep(trainer: SupervisedTrainer) -> None:
        if len(history) < len(marks) - 1 and (seconds := time.monotonic() - started) >= marks[len(history)]:
            history.append((seconds, trainer.state.iteration, copy.deepcopy(trainer.network.state_dict())))

    settings = {"dataset_dir": args.duke / "scans.csv", "classes": ["fluid"], "fold": fold, "from_scratch": True}
    settings |= {"anomaly_dir": folder / "maps", "output_dir": folder / "angus", "batch_size": args.batch_size}
    settings |= {"minutes": marks[-1] / 60, "started": started}
    with open_workflow(find_bundle("angus"), ["train"], settings | common) as workflow:
        trainer = workflow.parser.get_parsed_content("train#trainer")
        trainer.add_event_handler(Events.ITERATION_COMPLETED, keep)
        workflow.run()
    seconds, predictor = time.monotonic() - started, Predictor(folder / "angus", device=args.device)
    history.append((seconds, trainer.state.iteration, copy.deepcopy(predictor.network.state_dict())))
    images = [predictor.preprocess(read_scan(item["image"], spacing=DUKE_SPACING)) for item in split["test"]]

    def fluid(weights: dict[str, torch.Tensor]) -> np.ndarray:
        predictor.network.load_state_dict(weights)
        return np.array([predictor.predict(image).numpy()[0, ..., 0].T == 1 for image in images])

    return [Snapshot(seconds, steps, fluid(weights)) for seconds, steps, weights in history]


def race(args: Namespace) -> Iterator[Row]:
    marks = [share * args.seconds for share in MARKS]
    for fold in args.folds:
        split = split_dataset(read_dataset(args.duke / "scans.csv", ["fluid"]), fold=fold)
        split["test"].sort(key=lambda item: item["image"].path.name)
        truth = np.array([Image.open(item["label"]) for item in split["test"]]) == 1
        curves: dict[str, list[tuple[float, Figure]]] = {}
        for model in ("nnU-Net", "angus-oct"):
            history = run_nnunet(args, split, marks) if model == "nnU-Net" else run_ours(args, split, marks, fold)
            curves[model] = []
            for seconds, steps, fluid in history:
                dice = Figure(float(2 * (fluid & truth).sum() / (fluid.sum() + truth.sum())), "")
                curves[model].append((dice.value, Figure(seconds)))
                yield {"Fold": fold, "Model": model, "Time": Figure(seconds), "Steps": str(steps), "Pooled Dice": dice}
        best, its_time = max(curves["nnU-Net"], key=lambda point: point[0])
        ours = next((seconds for dice, seconds in curves["angus-oct"] if dice >= best), "not reached")
        yield {"Fold": fold, "nnU-Net's best Dice": Figure(best, ""), "Its time to that": its_time, "Ours": ours}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("duke", type=Path, metavar="DUKE", help="a folder whose scans.csv lists PNG images and masks")
    parser.add_argument("--nnunet", type=Path, default=sys.executable, metavar="PYTHON", help="a Python with nnunetv2")
    parser.add_argument("--folds", nargs="+", default=["1/3"], metavar="K/N")
    parser.add_argument("--seconds", type=float, default=100, help="for each model and fold (default: 100)")
    parser.add_argument("--batch-size", type=int, help="ours (default: the bundle's)")
    parser.add_argument("--device", default="cuda")
    run_parts(parser, race)
