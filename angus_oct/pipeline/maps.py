"""The anomaly maps of a segmenter's training scans."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.pipeline.cohort import run_cohort
from angus_oct.pipeline.jobs import AnomalyJob
from angus_oct.results.maps import with_maps
from angus_oct.training.bundle_writer import has_begun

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
    """The split, in which each training item has a map: its own, one from `anomaly_dir`, or one made in `maps_dir`.

    Args:
        output_dir: the training's. Once that has a checkpoint, its maps stay as they are.
        settings: of the `AnomalyJob`.
    """
    lacking = [item for item in split["train"] if "anomaly" not in item]
    if baseline or not lacking:
        return split
    if anomaly_dir is None and not (Path(maps_dir).exists() and has_begun(output_dir)):
        logger.info("Making anomaly maps")
        job = AnomalyJob(model=anomaly_bundle, map_only=True, **settings)
        if failures := run_cohort([item["image"] for item in lacking], maps_dir, job):
            raise InputError(f"{len(failures)} of the training scans cannot be used; the causes stand above")
    mapped = iter(with_maps(lacking, anomaly_dir or maps_dir, kind="anomaly", key="anomaly"))
    return {**split, "train": [item if "anomaly" in item else next(mapped) for item in split["train"]]}
