"""Finds bundles and runs their configs."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from monai.bundle import ConfigWorkflow

from angus_oct.errors import InputError
from angus_oct.inference.weights import shipped_bundle
from angus_oct.pipeline.upgrade import inference_config
from angus_oct.runtime.bundle_files import read_config, read_training_record
from angus_oct.runtime.devices import select_device, wait_for_processes
from angus_oct.runtime.errors import plain_errors
from angus_oct.training.verdict import tell

ANOMALY_BUNDLES = {"weakand": "anomaly_maps", "dcae": "dcae", "anoddpm": "anoddpm"}

logger = logging.getLogger(__name__)
# A library leaves the logging set-up to its caller, and MONAI warns of that for every workflow.
logging.getLogger("monai.bundle.workflows").addFilter(lambda record: "skipping logging" not in record.getMessage())


def find_bundle(name: str, run: str | Path | None = None) -> Path:
    """The bundle `name` of a run, or the shipped one. `run` may also be that bundle itself."""
    if run is None:
        candidates = [Path(shipped_bundle(name))]
    else:
        candidates = [Path(run, name), *([Path(run)] if bundle_name(Path(run)) == name else [])]
    for folder in candidates:
        if bundle_name(folder):
            return folder
    raise InputError(f"{run} holds no finished '{name}' bundle" if run else f"there is no bundle '{name}'")


def find_anomaly_bundle(method: str | None, run: str | Path | None) -> Path:
    if method is not None and method not in ANOMALY_BUNDLES:
        raise InputError(f"the anomaly methods are {', '.join(ANOMALY_BUNDLES)}, not '{method}'")
    if method is None and run is not None:
        held = {bundle_name(folder) for folder in (Path(run), *Path(run).glob("*/"))}
        methods = [name for name, bundle in ANOMALY_BUNDLES.items() if bundle in held]
        if len(methods) > 1:
            raise InputError(f"{run} holds {' and '.join(methods)}; choose one with --method")
        method = methods[0] if methods else None
    return find_bundle(ANOMALY_BUNDLES[method or "weakand"], run)


def bundle_beside(bundle_root: str, name: str) -> str:
    """The bundle `name` of the run that a bundle lies in, or else the shipped one. A renamed bundle is in no run."""
    bundle = Path(bundle_root).resolve()
    in_run = bundle.name == bundle_name(bundle) and bundle_name(bundle.with_name(name))
    return str(bundle.with_name(name)) if in_run else shipped_bundle(name)


def bundle_name(folder: Path) -> str | None:
    """Which of our bundles a folder is, whatever it has been renamed to."""
    metadata = folder / "configs" / "metadata.json"
    return json.loads(metadata.read_bytes()).get("name") if metadata.is_file() else None


@contextmanager
def open_workflow(bundle: Path, configs: Sequence[str], settings: Mapping[str, Any]) -> Iterator[ConfigWorkflow]:
    """An initialised workflow of the named configs, later ones overlaid."""
    overrides = {key: _literal(value) for key, value in settings.items()}
    if device := overrides.pop("device", None):
        overrides["device"] = str(select_device(device))
    if configs[0] == "inference":
        stored = read_config(bundle, "inference")
        upgrade = {key: part for key, part in inference_config(bundle).items() if part != stored.get(key, ...)}
        overrides = upgrade | overrides
    with plain_errors():
        workflow = ConfigWorkflow(
            config_file=[str(bundle / "configs" / f"{name}.json") for name in configs],
            logging_file=False,
            workflow_type="train" if configs[0] == "train" else "infer",
            **overrides,
        )
        workflow.initialize()
        yield workflow


def inference_part(bundle: Path, name: str, settings: Mapping[str, Any]) -> Any:
    """One component of a bundle's `inference.json`."""
    with open_workflow(bundle, ["inference"], settings) as workflow:
        return workflow.parser.get_parsed_content(name)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a caller has set. In a config `None` is a value like any other."""
    return {key: value for key, value in options.items() if value is not None}


def train_bundle(
    name: str,
    output_dir: str | Path,
    *,
    preset: str = "compact",
    overlays: Sequence[str] = (),
    settings: Mapping[str, Any],
) -> Path:
    """Run a shipped bundle's `train.json`, leaving a complete bundle in `output_dir`. A finished one is kept."""
    bundle = find_bundle(name)
    configs = ["train", *([] if preset == "compact" else [preset]), *overlays]
    if dist.is_torchelastic_launched() and (bundle / "configs" / "multi_gpu_train.json").exists():
        configs.append("multi_gpu_train")
    logger.info("Training %s", name)
    with open_workflow(bundle, configs, {**settings, "output_dir": Path(output_dir)}) as workflow:
        run_training(workflow.parser.get_parsed_content("bundle_writer"), workflow.run)
        workflow.finalize()
    wait_for_processes()
    return Path(output_dir)


def run_training(writer: Any, start: Callable[[], Any]) -> None:
    """Call `start`, unless the `BundleWriter`'s folder holds this training finished, or begun from other configs."""
    if writer.is_finished():
        logger.info("Keeping the finished %s", writer.folder)
        tell(read_training_record(writer.folder))
    elif settings := writer.resuming_settings():
        logger.info("Continuing with the configs and weights that this training began with")
        with open_workflow(writer.beginning, ["train"], settings) as workflow:
            run_training(workflow.parser.get_parsed_content("bundle_writer"), workflow.run)
    else:
        try:
            start()
        finally:  # an interrupted notebook can then run it again
            writer.lock.release(force=True)


def _literal(value: Any) -> Any:
    """Paths become absolute, so that a leading @, $ or % is not taken for config syntax."""
    if isinstance(value, list | tuple):
        return [_literal(entry) for entry in value]
    if isinstance(value, Path):
        return str(value.absolute())
    return str(value) if isinstance(value, torch.device) else value
