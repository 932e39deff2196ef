"""The training chain: healthy scans → WeakAnD → anomaly maps → merged labels → the segmenter."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.inference.weights import WEIGHTS
from angus_oct.pipeline.bundles import find_anomaly_bundle, find_bundle, given, open_workflow, train_bundle
from angus_oct.pipeline.reviewed_dataset import holds_results
from angus_oct.runtime.bundle_files import read_config

ANOMALY_MODEL_SHARE = 0.35  # of the minutes, when the chain trains one
LAYERS_SHARE = {"compact": 0.45, "paper": 0.95}  # of WeakAnD's minutes; the student has the rest


def train(
    dataset: str | Path,
    run_dir: str | Path,
    *,
    classes: Sequence[str] | None = None,
    start_from: str | Path | None = None,
    healthy: Sequence[str | Path] = (),
    baseline: bool = False,
    from_scratch: bool = False,
    backbone: str | None = None,
    preset: str = "compact",
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    fold: str | None = None,
    method: str | None = None,
    anomaly_maps: str | Path | None = None,
    spacing: Sequence[float] | None = None,
    device: str | None = None,
    settings: Mapping[str, Any] | None = None,
    started: float | None = None,
) -> Path:
    """Train a segmenter into `run_dir/angus`. A rerun keeps finished stages and resumes an interrupted one.

    Args:
        dataset: a labelled one, or an output folder whose reviewed results are learned.
        classes: only for such results may they be left out, and are then all of theirs.
        start_from: a run or bundle to fine-tune in place of the shipped model. Its backbone is then the default.
        healthy: scans to train the anomaly model on; without them the shipped one makes the maps.
        anomaly_maps: a folder of finished maps, in place of any anomaly model.
        minutes: bounds the whole chain, counted from `started` on `time.monotonic`, by default now. More of them,
            or of `steps`, continue the segmenter's training.
        steps: for each network that is trained.
        settings: further ids of the `angus` bundle's `train.json`.
    """
    if baseline and (healthy or method or anomaly_maps):
        raise InputError("--baseline uses no anomaly maps, so it takes no --healthy, --method or --anomaly-maps")
    if anomaly_maps and (healthy or method):
        raise InputError("--anomaly-maps replaces the anomaly model, so it takes no --healthy or --method")
    if start_from and from_scratch:
        raise InputError("give --start-from or --from-scratch, not both")
    if not classes and not holds_results(dataset):
        raise InputError(f"{dataset} is no folder of results, so name its classes with --classes")
    run_dir, started = Path(run_dir), started or time.monotonic()
    start = find_bundle("angus", start_from) if start_from else None
    if start and start.resolve() == (run_dir / "angus").resolve():
        raise InputError(f"a training that starts from {start_from} needs another folder to write to")
    common: dict[str, Any] = {"steps": steps, "seed": seed, "device": device, "started": started}
    own_maps = healthy or method not in (None, "weakand")
    segmenter = {
        "dataset_dir": Path(dataset),
        "classes": classes,
        "anomaly_dir": anomaly_maps and Path(anomaly_maps),
        "reviewed_anomaly": False if own_maps else None,
        "maps_dir": run_dir / "maps",
        "baseline": baseline,
        "from_scratch": from_scratch or None,
        "start_from": start,
        "backbone": backbone or (start and read_config(start, "train")["backbone"]),
        "fold": fold,
        "spacing": spacing,
        "minutes": minutes,
    }
    segmenter = given(segmenter | common) | dict(settings or {})
    if healthy:
        with open_workflow(find_bundle("angus"), ["train"], segmenter | {"output_dir": run_dir / "angus"}) as workflow:
            workflow.parser.get_parsed_content("usable_split")  # refuse a bad dataset before the wait
        share = minutes and minutes * ANOMALY_MODEL_SHARE
        options: dict[str, Any] = {"method": method, "preset": preset, "from_scratch": from_scratch, "spacing": spacing}
        train_anomaly(healthy, run_dir, **common | options, minutes=share, keep_length=True)
    if own_maps:
        maker = find_anomaly_bundle(method or "weakand", run_dir if healthy else None)
        segmenter = {"anomaly_bundle": maker} | segmenter
    train_bundle("angus", run_dir / "angus", preset=preset, settings=segmenter)
    return run_dir


def train_anomaly(
    healthy: Sequence[str | Path],
    run_dir: str | Path,
    *,
    method: str | None = None,
    layers: str | Path | None = None,
    preset: str = "compact",
    from_scratch: bool = False,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    spacing: Sequence[float] | None = None,
    device: str | None = None,
    started: float | None = None,
    keep_length: bool = False,
) -> Path:
    """Train an anomaly model on healthy scans into `run_dir`.

    Args:
        layers: holds the user's own layer maps for WeakAnD.
        keep_length: a finished model stays, whatever `minutes` and `steps` are now.
    """
    run_dir, started = Path(run_dir), started or time.monotonic()
    scans = {"dataset_dir": [Path(path) for path in healthy], "spacing": spacing, "device": device}
    training: dict[str, Any] = scans | {"steps": steps, "seed": seed, "started": started}
    folder = run_dir / (method or "weakand")
    if method not in (None, "weakand"):
        if layers:
            raise InputError(f"--layers is for WeakAnD; {method} uses no layer labels")
        settings = _as_finished(folder, training | {"minutes": minutes}, keep_length)
        train_bundle(method, folder, preset=preset, settings=settings)
        return run_dir

    training |= {"from_scratch": from_scratch or None}
    settings = training | {"layers_dir": layers and Path(layers), "minutes": minutes and minutes * LAYERS_SHARE[preset]}
    weakand = train_bundle("weakand", folder, preset=preset, settings=_as_finished(folder, settings, keep_length))
    folder = run_dir / "anomaly_maps"
    settings = (training | {"minutes": minutes} if preset == "compact" else scans) | {"weakand": weakand}
    train_bundle("anomaly_maps", folder, preset=preset, settings=_as_finished(folder, settings, keep_length))
    return run_dir


def _as_finished(folder: Path, settings: Mapping[str, Any], keep_length: bool) -> dict[str, Any]:
    """The settings that are given. A finished bundle gets only those that it had, and may keep its length."""
    if not (folder / WEIGHTS).exists():
        return given(settings)
    finished = read_config(folder, "train")
    kept = {key: finished.get(key) for key in ("minutes", "steps") if keep_length}
    return given({key: value for key, value in {**settings, **kept}.items() if key in finished})
