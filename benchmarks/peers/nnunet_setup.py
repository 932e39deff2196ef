"""Hands Duke's B-scans to nnU-Net, which lives in an environment of its own."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from benchmarks.timing import time_process

DUKE_SPACING = (0.0114, 0.00387, 0.123)  # mm, approximate: the files carry none
TRAINER = Path(__file__).with_name("nnunet_train.py")


def environment(folder: Path) -> dict[str, str]:
    return {**os.environ, **{f"nnUNet_{kind}": str(folder / kind) for kind in ("raw", "preprocessed", "results")}}


def copy_images(images: Iterable[Path], folder: Path) -> Path:
    folder.mkdir(parents=True)
    for image in images:
        shutil.copyfile(image, folder / f"{image.stem}_0000.png")
    return folder


def train_nnunet(python: Path, folder: Path, items: list[dict], *options: object) -> None:
    """Plan and train on a dataset's items in `folder`. The options are those of `nnunet_train.py`."""
    raw = folder / "raw" / "Dataset001_Duke"
    copy_images((item["image"].path for item in items), raw / "imagesTr")
    (raw / "labelsTr").mkdir()
    for item in items:
        shutil.copyfile(item["label"], raw / "labelsTr" / f"{item['image'].path.stem}.png")
    description = {
        "channel_names": {"0": "OCT"},
        "labels": {"background": 0, "fluid": 1},
        "numTraining": len(items),
        "file_ending": ".png",
        "overwrite_image_reader_writer": "NaturalImage2DIO",
    }
    (raw / "dataset.json").write_text(json.dumps(description))
    time_process(python, TRAINER, *options, env=environment(folder))
