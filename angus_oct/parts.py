"""The plumbing that bundle configs name, as `angus_oct.parts.NAME`. Stored runs rely on these names and arguments."""

from importlib import import_module
from typing import Any

MODULES = {
    "AddOutputsd": "inference.outputs",
    "AddRetinad": "inference.outputs",
    "Anchor": "training.anchor",
    "ClassSetLoss": "training.class_sets",
    "CohortEvaluator": "pipeline.evaluator",
    "DistilledWeakAnD": "anomaly.weakand.student",
    "GradedBScansd": "training.graded",
    "HealthyMixture": "anomaly.dcae",
    "JointLoss": "training.losses",
    "Lessons": "anomaly.weakand.lessons",
    "Model": "inference.model",
    "RateLabelsd": "inference.doubt",
    "Rehearsal": "training.rehearsal",
    "ResultJob": "pipeline.jobs",
    "Selection": "training.selection",
    "SplitOutputsd": "inference.outputs",
    "StoredBatches": "training.stored_batches",
    "bundle_beside": "pipeline.bundles",
    "default_classes": "pipeline.reviewed_dataset",
    "find_start": "training.start",
    "head_rows": "training.start",
    "layer_classes": "networks.layers",
    "predict_labels_and_doubt": "inference.doubt",
    "predict_ordered_layers": "inference.predictions",
    "require_federated_overlay": "metrics.held_out",
    "retina_config": "pipeline.inner_retina",
    "retina_network": "pipeline.inner_retina",
    "reviewed_dataset": "pipeline.reviewed_dataset",
    "reviewed_in": "pipeline.reviewed_dataset",
    "run_training": "pipeline.bundles",
    "scan_items": "pipeline.evaluator",
    "start_student": "anomaly.weakand.student",
    "usable_split": "training.usable",
    "with_anomaly_maps": "pipeline.maps",
    "with_joined_head": "networks.joined",
}


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(f"angus_oct.parts has no '{name}'")
    return getattr(import_module(f"angus_oct.{MODULES[name]}"), name)
