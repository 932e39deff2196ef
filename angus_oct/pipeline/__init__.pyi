from .bundles import find_bundle, train_bundle
from .chain import train, train_anomaly
from .cohort import run_cohort
from .export import export_model
from .jobs import AnomalyJob, SegmentJob
from .predictor import Predictor
