"""The parts of the bundles' configs that MONAI lacks: inferers, loaders and handlers."""

from angus_oct.engine.batches import BScanBatches
from angus_oct.engine.bundle_writer import BundleWriter
from angus_oct.engine.channels import RestoreOutputsd
from angus_oct.engine.checkpoints import Checkpoints
from angus_oct.engine.devices import distribute, join_processes, rank, select_device
from angus_oct.engine.inferers import BScanInferer, TrainingInferer
from angus_oct.engine.items import LoadMapd, healthy_items, inference_items, label_values, require_scans, training_split
from angus_oct.engine.losses import SegmentationLoss, class_weights
from angus_oct.engine.predictions import predict_labels, predict_layers, predict_retina
from angus_oct.engine.result_writer import ResultWriter
from angus_oct.engine.running_config import check_settings, own_folder
from angus_oct.engine.schedule import Schedule
from angus_oct.engine.simulated import SimulatedPairs
from angus_oct.engine.threshold import ThresholdTrainer, predict_score
from angus_oct.engine.weights import load_weights, model_hash, network_config, shipped_bundle, warm_start

__all__ = [
    "BScanBatches",
    "BScanInferer",
    "BundleWriter",
    "Checkpoints",
    "LoadMapd",
    "RestoreOutputsd",
    "ResultWriter",
    "Schedule",
    "SegmentationLoss",
    "SimulatedPairs",
    "ThresholdTrainer",
    "TrainingInferer",
    "check_settings",
    "class_weights",
    "distribute",
    "healthy_items",
    "inference_items",
    "join_processes",
    "label_values",
    "load_weights",
    "model_hash",
    "network_config",
    "own_folder",
    "predict_labels",
    "predict_layers",
    "predict_retina",
    "predict_score",
    "rank",
    "require_scans",
    "select_device",
    "shipped_bundle",
    "training_split",
    "warm_start",
]
