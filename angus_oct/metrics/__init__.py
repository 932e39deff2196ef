"""Overlap, lesion-wise detection, the statistics that compare models, and the parts of the `evaluate.json` configs."""

from angus_oct.metrics.anomaly_metrics import AnomalyMetrics
from angus_oct.metrics.held_out import held_out_scans
from angus_oct.metrics.layer_metrics import LayerMetrics
from angus_oct.metrics.lesion_metrics import LesionMetrics
from angus_oct.metrics.pooled_dice import PooledDice

__all__ = ["AnomalyMetrics", "LayerMetrics", "LesionMetrics", "PooledDice", "held_out_scans"]
