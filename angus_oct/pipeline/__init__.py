"""The only code that runs the bundles' configs: the predictor, cohorts and the training chain."""

from angus_oct.pipeline.bundles import find_bundle, train_bundle
from angus_oct.pipeline.chain import train, train_anomaly
from angus_oct.pipeline.cohort import run_cohort
from angus_oct.pipeline.export import export_model
from angus_oct.pipeline.jobs import AnomalyJob, SegmentJob
from angus_oct.pipeline.predictor import Predictor

__all__ = [
    "AnomalyJob",
    "Predictor",
    "SegmentJob",
    "export_model",
    "find_bundle",
    "run_cohort",
    "train",
    "train_anomaly",
    "train_bundle",
]
