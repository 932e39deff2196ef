"""Components that only the configs of runs stored by version 0.1 name. Stock MONAI runs those configs as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ignite.engine import Engine, Events

from angus_oct.errors import InputError
from angus_oct.inference.model import named_channels
from angus_oct.io import ScanInfo
from angus_oct.pipeline.corrections import new_result
from angus_oct.pipeline.evaluator import scan_items, sources_of
from angus_oct.pipeline.jobs import listed_remarks, write_measurements, write_volumes
from angus_oct.quantify import measure
from angus_oct.results.claims import claim_folders
from angus_oct.results.record import make_record
from angus_oct.runtime.devices import shard


def inference_items(dataset_dir: Any, output_dir: str | None = None) -> list[dict]:
    return shard(scan_items(dataset_dir, output_dir))


def federated_model() -> dict[str, Any]:
    return {}


class ResultWriter:
    """A handler that writes the prediction for each of the evaluator's `items`, and measures the classes `labels`."""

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
        self.sources, self.recipe = sources_of(items), {"kind": next(iter(outputs)), "model": model}

    def attach(self, evaluator: Engine) -> None:
        evaluator.add_event_handler(Events.STARTED, self._claim)
        evaluator.add_event_handler(Events.ITERATION_COMPLETED, self._write)

    def _claim(self) -> None:
        self.claims = claim_folders(self.sources, self.output_dir, self.recipe)

    def _write(self, evaluator: Any) -> None:
        claim, prediction = self.claims[evaluator.state.iteration - 1], evaluator.state.output[0]["pred"].cpu()
        source, info = claim.source, replace(ScanInfo.of(prediction), name=claim.source.name)
        if claim.refusal:
            raise InputError(f"{source.path}: {claim.refusal}")
        with new_result(self.output_dir / source.name, make_record(source, self.recipe), source) as folder:
            write_volumes(folder, named_channels(prediction, self.outputs), info)
            if self.labels:
                remarks = {"model": self.model, **listed_remarks(source.entry)}
                write_measurements(folder, measure(prediction, self.labels, info, grid_centre="scan", **remarks))
