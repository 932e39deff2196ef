# Every public name. Each is imported when it is first used, so that `angus --help` needs no torch.
from . import parts
from .anomaly.anoddpm import AnoDDPM, SimplexNoise, SimplexPrepareBatch, SimplexScheduler
from .anomaly.dcae import (
    DCAE,
    AutoencoderFeatures,
    PatchAutoencoders,
    PcaFeatures,
    fit_denoising_layer,
    random_pairs,
    run_probe,
)
from .anomaly.detector import AnomalyDetector
from .anomaly.samples import HealthySamples
from .anomaly.weakand.detector import WeakAnD
from .anomaly.weakand.threshold import ThresholdTrainer, predict_score
from .anomaly.writer import FittingBundleWriter
from .datasets.discovery import find_scans
from .datasets.labelled import LabelledDataset, read_dataset
from .datasets.loaders import LoadLabeld, LoadScand
from .datasets.masks import read_mask
from .datasets.splits import split_dataset
from .errors import InputError
from .experiments import Study as Study
from .experiments import paper_weights
from .experiments import run_experiments as run_experiments
from .inference.inferers import BScanInferer, TrainingInferer
from .inference.outputs import RestoreOutputsd
from .inference.predictions import predict_labels, predict_layers, predict_retina
from .inference.weights import load_weights, model_hash, network_config, shipped_bundle
from .io import ScanInfo, ScanSource, read_dicom_frames, read_scan, write_scan, write_volume
from .io.tables import write_csv
from .metrics import AnomalyMetrics, LayerMetrics, LesionMetrics, PooledDice, held_out_scans
from .networks import (
    AttentionUNet,
    BayesianUNet,
    DeepLabV3,
    LayerFinder,
    ResidualUNet,
    RetinaFinder,
    TransUNet,
    retina_classes,
)
from .pipeline import (
    AnomalyJob,
    Predictor,
    SegmentJob,
    export_model,
    find_bundle,
    run_cohort,
    train,
    train_anomaly,
    train_bundle,
)
from .pipeline.follow_up import compare_study
from .pipeline.review import reviewed_results
from .pipeline.stored_names import ResultWriter, federated_model, inference_items
from .quantify import Comparison, measure
from .report import render_page, write_comparison, write_dicom_results, write_report
from .results.maps import LoadMapd
from .runtime.devices import distribute, join_processes, rank, select_device
from .runtime.running_config import check_settings, own_folder
from .simulate import (
    LESION_NAMES,
    Simulated,
    SimulatedVolume,
    simulate_bscans,
    simulate_volume,
    write_simulated_dataset,
)
from .surfaces import LAYER_NAMES, SURFACE_NAMES, FindLayersd, find_surfaces, layers_to_surfaces, surfaces_to_layers
from .training.batches import BScanBatches
from .training.bundle_writer import BundleWriter
from .training.checkpoints import Checkpoints
from .training.items import healthy_items, label_values, require_scans, training_split
from .training.losses import SegmentationLoss, class_weights
from .training.schedule import Schedule
from .training.simulated import SimulatedPairs
from .training.start import warm_start

__version__: str
