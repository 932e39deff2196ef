# Every public name. Each is imported when it is first used, so that `angus --help` needs no torch.
from .anoddpm import AnoDDPM, SimplexNoise, SimplexPrepareBatch, SimplexScheduler
from .dcae import (
    DCAE,
    AutoencoderFeatures,
    FittingBundleWriter,
    HealthySamples,
    PatchAutoencoders,
    PcaFeatures,
    fit_denoising_layer,
    random_pairs,
    run_probe,
)
from .engine import (
    BScanBatches,
    BScanInferer,
    BundleWriter,
    Checkpoints,
    LoadMapd,
    RestoreOutputsd,
    ResultWriter,
    Schedule,
    SegmentationLoss,
    SimulatedPairs,
    ThresholdTrainer,
    TrainingInferer,
    check_settings,
    class_weights,
    distribute,
    healthy_items,
    inference_items,
    join_processes,
    label_values,
    load_weights,
    model_hash,
    network_config,
    own_folder,
    predict_labels,
    predict_layers,
    predict_retina,
    predict_score,
    rank,
    require_scans,
    select_device,
    shipped_bundle,
    training_split,
    warm_start,
)
from .errors import InputError
from .experiments import Study, paper_weights, run_experiments
from .io import (
    LabelledDataset,
    LoadLabeld,
    LoadScand,
    ScanInfo,
    ScanSource,
    find_scans,
    read_dataset,
    read_dicom_frames,
    read_mask,
    read_scan,
    split_dataset,
    write_scan,
    write_volume,
)
from .metrics import AnomalyMetrics, LayerMetrics, LesionMetrics, PooledDice, federated_model, held_out_scans
from .networks import (
    AttentionUNet,
    BayesianUNet,
    DeepLabV3,
    ResidualUNet,
    RetinaFinder,
    TransUNet,
    WeakAnD,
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
from .quantify import Comparison, measure
from .report import render_page, summary_row, write_comparison, write_csv, write_dicom_results, write_report
from .simulate import (
    LESION_NAMES,
    Simulated,
    SimulatedVolume,
    simulate_bscans,
    simulate_volume,
    write_simulated_dataset,
)
from .surfaces import LAYER_NAMES, SURFACE_NAMES, FindLayersd, find_surfaces, layers_to_surfaces, surfaces_to_layers

__version__: str
