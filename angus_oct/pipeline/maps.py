"""The anomaly maps of a segmenter's training scans."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.inference.weights import WEIGHTS
from angus_oct.pipeline.cohort import run_cohort
from angus_oct.pipeline.jobs import AnomalyJob
from angus_oct.results.maps import with_maps
from angus_oct.training.bundle_writer import CHECKPOINT

logger = logging.getLogger(__name__)


def with_anomaly_maps(
    *,
    split: Mapping[str, list[dict]],
    baseline: bool,
    anomaly_dir: str | None,
    anomaly_bundle: str,
    maps_dir: str,
    output_dir: str,
    settings: Mapping[str, Any],
) -> Mapping[str, list[dict]]:
    """The split, in which each training item has its map: from `anomaly_dir`, or else made into `maps_dir`.

    Args:
        output_dir: the training's. Once that has a checkpoint, its maps stay as they are.
        settings: ids of the anomaly bundle's `inference.json`.
    """
    if baseline or not split["train"]:
        return split
    begun = Path(maps_dir).exists() and any(Path(output_dir, file).exists() for file in (CHECKPOINT, WEIGHTS))
    if anomaly_dir is None and not begun:
        logger.info("Making anomaly maps")
        job = AnomalyJob(model=anomaly_bundle, map_only=True, **settings)
        if failures := run_cohort([item["image"] for item in split["train"]], maps_dir, job):
            raise InputError(f"{len(failures)} of the training scans cannot be used; the causes stand above")
    return {**split, "train": with_maps(split["train"], anomaly_dir or maps_dir, kind="anomaly", key="anomaly")}
