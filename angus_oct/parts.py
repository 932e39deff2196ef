"""The plumbing that bundle configs name, as `angus_oct.parts.NAME`. Stored runs rely on these names and arguments."""

from importlib import import_module
from typing import Any

MODULES = {
    "AddOutputsd": "inference.outputs",
    "CohortEvaluator": "pipeline.evaluator",
    "JointLoss": "training.losses",
    "Model": "inference.model",
    "ResultJob": "pipeline.jobs",
    "SplitOutputsd": "inference.outputs",
    "bundle_beside": "pipeline.bundles",
    "require_federated_overlay": "metrics.held_out",
    "run_training": "pipeline.bundles",
    "scan_items": "pipeline.evaluator",
    "with_anomaly_maps": "pipeline.maps",
}


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(f"angus_oct.parts has no '{name}'")
    return getattr(import_module(f"angus_oct.{MODULES[name]}"), name)
