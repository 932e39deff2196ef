"""The training chain: healthy scans → WeakAnD → anomaly maps → merged labels → the segmenter."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from angus_oct.datasets.labelled import read_dataset
from angus_oct.datasets.splits import split_dataset
from angus_oct.errors import InputError
from angus_oct.pipeline.bundles import find_anomaly_bundle, given, train_bundle

ANOMALY_MODEL_SHARE = 0.35  # of the minutes, when the chain trains one
LAYERS_SHARE = 0.8  # of WeakAnD's minutes; the threshold needs the rest


def train(
    dataset: str | Path,
    run_dir: str | Path,
    *,
    classes: Sequence[str],
    healthy: Sequence[str | Path] = (),
    baseline: bool = False,
    from_scratch: bool = False,
    backbone: str = "unet",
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
        healthy: scans to train the anomaly model on; without them the shipped one makes the maps.
        anomaly_maps: a folder of finished maps, in place of any anomaly model.
        minutes: bounds the whole chain, counted from `started` on `time.monotonic`, by default now.
        steps: for each network that is trained.
        settings: further ids of the `angus` bundle's `train.json`.
    """
    if baseline and (healthy or method or anomaly_maps):
        raise InputError("--baseline uses no anomaly maps, so it takes no --healthy, --method or --anomaly-maps")
    if anomaly_maps and (healthy or method):
        raise InputError("--anomaly-maps replaces the anomaly model, so it takes no --healthy or --method")
    run_dir, started = Path(run_dir), started or time.monotonic()
    common: dict[str, Any] = {"steps": steps, "seed": seed, "device": device, "started": started}

    if healthy:
        split_dataset(read_dataset(dataset, classes), fold=fold, seed=seed)  # refuse a bad dataset before the wait
        share = minutes and minutes * ANOMALY_MODEL_SHARE
        train_anomaly(
            healthy,
            run_dir,
            method=method,
            preset=preset,
            from_scratch=from_scratch,
            minutes=share,
            spacing=spacing,
            **common,
        )
    own_maps = healthy or method not in (None, "weakand")
    segmenter = {
        "dataset_dir": Path(dataset),
        "classes": classes,
        "anomaly_dir": anomaly_maps and Path(anomaly_maps),
        "anomaly_bundle": find_anomaly_bundle(method or "weakand", run_dir if healthy else None) if own_maps else None,
        "maps_dir": run_dir / "maps",
        "baseline": baseline,
        "from_scratch": from_scratch or None,
        "backbone": backbone,
        "fold": fold,
        "spacing": spacing,
        "minutes": minutes,
    }
    train_bundle("angus", run_dir / "angus", preset=preset, settings=given(segmenter | common) | dict(settings or {}))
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
) -> Path:
    """Train an anomaly model on healthy scans into `run_dir`. `layers` holds the user's own layer maps for WeakAnD."""
    run_dir, started = Path(run_dir), started or time.monotonic()
    scans = {"dataset_dir": [Path(path) for path in healthy], "spacing": spacing, "device": device}
    training: dict[str, Any] = scans | {"steps": steps, "seed": seed, "started": started}
    if method not in (None, "weakand"):
        if layers:
            raise InputError(f"--layers is for WeakAnD; {method} uses no layer labels")
        train_bundle(method, run_dir / method, preset=preset, settings=given(training | {"minutes": minutes}))
        return run_dir

    training |= {"layers_dir": layers and Path(layers), "from_scratch": from_scratch or None}
    training |= {"minutes": minutes and minutes * LAYERS_SHARE}
    weakand = train_bundle("weakand", run_dir / "weakand", preset=preset, settings=given(training))
    train_bundle("anomaly_maps", run_dir / "anomaly_maps", preset=preset, settings=scans | {"weakand": weakand})
    return run_dir
