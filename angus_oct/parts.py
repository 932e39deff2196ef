"""The plumbing that bundle configs name, as `angus_oct.parts.NAME`. Stored runs rely on these names and arguments."""

from importlib import import_module
from typing import Any

MODULES = {
    "AddOutputsd": "inference.outputs",
    "CohortEvaluator": "pipeline.evaluator",
    "Model": "inference.model",
    "ResultJob": "pipeline.jobs",
    "SplitOutputsd": "inference.outputs",
    "bundle_beside": "pipeline.bundles",
    "require_federated_overlay": "metrics.held_out",
    "scan_items": "pipeline.evaluator",
}


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(f"angus_oct.parts has no '{name}'")
    return getattr(import_module(f"angus_oct.{MODULES[name]}"), name)
