"""Writes predictions: one image for each channel, and the class volumes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Engine, Events

from angus_oct.datasets.discovery import find_scans
from angus_oct.errors import InputError
from angus_oct.io import ScanInfo, write_volume
from angus_oct.quantify import measure
from angus_oct.results.folders import check_not_mixed, make_record, result_folder

MEASUREMENTS = "measurements.json"


def write_images(folder: Path, prediction: torch.Tensor, outputs: Mapping[str, str]) -> None:
    """Save each channel as `<name>.nii.gz`. `outputs` gives the channels' names and dtypes, in order."""
    for channel, (name, dtype) in enumerate(outputs.items()):
        pixels = prediction.as_subclass(torch.Tensor)[channel : channel + 1].to("cpu", getattr(torch, dtype))
        write_volume(folder / f"{name}.nii.gz", pixels, ScanInfo.of(prediction))


def write_measurements(folder: Path, measurements: Mapping[str, Any]) -> None:
    (folder / MEASUREMENTS).write_text(json.dumps(measurements, indent=2, allow_nan=False))


class ResultWriter:
    """A handler that writes each scan's prediction to `output_dir/<name>/`.

    Args:
        items: the evaluator's items, in its order.
        outputs: as in `write_images`.
        model: the model's hash.
        labels: if given, these classes are measured in channel 0.
    """

    def __init__(
        self,
        *,
        output_dir: str,
        items: Sequence[dict],
        outputs: Mapping[str, str],
        model: str,
        labels: Mapping[str, int] | None = None,
    ) -> None:
        self.output_dir, self.outputs, self.model, self.labels = Path(output_dir), outputs, model, labels
        self.recipe = {"kind": next(iter(outputs)), "model": model}
        images = [item["image"] for item in items]
        self.sources = [find_scans(image)[0] if isinstance(image, str | Path) else image for image in images]

    def attach(self, evaluator: Engine) -> None:
        evaluator.add_event_handler(Events.STARTED, self._check)
        evaluator.add_event_handler(Events.ITERATION_COMPLETED, self._write)

    def _check(self) -> None:
        names = [source.name.casefold() for source in self.sources]
        if len(set(names)) < len(names):
            raise InputError(f"two scans would both be written to '{max(names, key=names.count)}'")
        check_not_mixed(self.output_dir, {source.name for source in self.sources}, self.recipe)

    def _write(self, evaluator: Any) -> None:
        (output,) = evaluator.state.output
        source, prediction = self.sources[evaluator.state.iteration - 1], output["pred"].cpu()
        with result_folder(self.output_dir / source.name, make_record(source, self.recipe)) as folder:
            write_images(folder, prediction, self.outputs)
            if self.labels:
                info = ScanInfo.of(prediction)
                write_measurements(folder, measure(prediction, self.labels, info, grid_centre="scan", model=self.model))
