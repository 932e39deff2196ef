"""The plumbing that bundle configs name, as `angus_oct.parts.NAME`. Stored runs rely on these names and arguments."""

from importlib import import_module
from typing import Any

MODULES = {
    "AddOutputsd": "inference.outputs",
    "CohortEvaluator": "pipeline.evaluator",
    "GradedBScansd": "training.graded",
    "JointLoss": "training.losses",
    "Model": "inference.model",
    "Rehearsal": "training.rehearsal",
    "ResultJob": "pipeline.jobs",
    "Selection": "training.selection",
    "SplitOutputsd": "inference.outputs",
    "bundle_beside": "pipeline.bundles",
    "default_classes": "pipeline.reviewed_dataset",
    "find_start": "training.start",
    "head_rows": "training.start",
    "require_federated_overlay": "metrics.held_out",
    "reviewed_dataset": "pipeline.reviewed_dataset",
    "reviewed_in": "pipeline.reviewed_dataset",
    "run_training": "pipeline.bundles",
    "scan_items": "pipeline.evaluator",
    "usable_split": "training.usable",
    "with_anomaly_maps": "pipeline.maps",
    "with_joined_head": "networks.joined",
}


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(f"angus_oct.parts has no '{name}'")
    return getattr(import_module(f"angus_oct.{MODULES[name]}"), name)
