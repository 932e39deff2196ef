"""Plans and trains nnU-Net 2D on dataset 1 for a given time. It runs in nnU-Net's own environment.

The recipe is nnU-Net's own, except that the learning rate falls with the clock and no time goes into validation.
"""

import argparse
import copy
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from nnunetv2.experiment_planning.plan_and_preprocess_api import extract_fingerprints, plan_experiments, preprocess
from nnunetv2.inference.export_prediction import convert_predicted_logits_to_segmentation_with_correct_shape
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.run.run_training import get_trainer_from_args
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer


def plan(device: torch.device) -> nnUNetTrainer:
    processes = min(4, len(os.sched_getaffinity(0)))
    extract_fingerprints([1], num_processes=processes)
    plan_experiments([1])
    preprocess([1], configurations=["2d"], num_processes=[processes])
    return get_trainer_from_args("1", "2d", "all", device=device)


def train(trainer: nnUNetTrainer, marks: Sequence[float]) -> Iterator[tuple[float, int, dict]]:
    """The seconds, steps and weights at each mark. The first step, in which cuDNN tunes itself, is not counted."""
    trainer.network.train()
    trainer.train_step(next(trainer.dataloader_train))
    start, steps = time.monotonic(), 1
    for mark in marks:
        while (seconds := time.monotonic() - start) < mark:
            trainer.lr_scheduler.step(trainer.num_epochs * seconds / marks[-1])
            trainer.train_step(next(trainer.dataloader_train))
            steps += 1
        yield seconds, steps, copy.deepcopy(getattr(trainer.network, "_orig_mod", trainer.network).state_dict())


def predict(trainer: nnUNetTrainer, snapshots: Sequence[dict], folder: Path) -> np.ndarray:
    """Labels (snapshot, image, axial, lateral) of the folder's images in the order of their names, with mirroring."""
    plans, configuration, dataset = trainer.plans_manager, trainer.configuration_manager, trainer.dataset_json
    network = getattr(trainer.network, "_orig_mod", trainer.network).eval()
    trainer.set_deep_supervision_enabled(False)
    predictor = nnUNetPredictor(device=trainer.device, allow_tqdm=False)
    mirroring = trainer.inference_allowed_mirroring_axes
    predictor.manual_initialization(network, plans, configuration, None, dataset, "nnUNetTrainer", mirroring)
    preprocessor = configuration.preprocessor_class(verbose=False)
    cases = [
        preprocessor.run_case([str(path)], None, plans, configuration, dataset) for path in sorted(folder.iterdir())
    ]

    def labels(weights: dict) -> Iterator[np.ndarray]:
        network.load_state_dict(weights)
        for image, _, properties in cases:
            logits = predictor.predict_sliding_window_return_logits(torch.from_numpy(image)).cpu()
            yield convert_predicted_logits_to_segmentation_with_correct_shape(
                logits, plans, configuration, trainer.label_manager, properties
            )[0]

    return np.array([list(labels(weights)) for weights in snapshots])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--marks", type=float, nargs="+", help="seconds at which to predict (default: no training)")
    parser.add_argument("--test", type=Path, help="the folder of images to predict; the results go to TEST.npz")
    args = parser.parse_args()

    trainer = plan(args.device)
    torch.backends.cudnn.benchmark = True
    trainer.on_train_start()
    history = list(train(trainer, args.marks)) if args.marks else []
    trainer.on_train_end()
    if history:
        seconds, steps, snapshots = zip(*history, strict=True)
        labels = predict(trainer, snapshots, args.test)
        np.savez(args.test.with_suffix(".npz"), seconds=seconds, steps=steps, labels=labels)


if __name__ == "__main__":
    main()
