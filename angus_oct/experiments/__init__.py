"""The papers' comparisons, run with the bundles' own configs."""

from angus_oct.experiments.class_weights import paper_weights
from angus_oct.experiments.runner import run_experiments
from angus_oct.experiments.study import Study

__all__ = ["Study", "paper_weights", "run_experiments"]
