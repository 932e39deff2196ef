"""MONAI transforms for retinal OCT, on (channel, lateral, axial[, B-scan]) with the vitreous at axial index 0."""

from angus_transforms.anatomy import FitLesionsToLayers, FitLesionsToLayersd
from angus_transforms.augment import RandOCTAugment, RandOCTAugmentd
from angus_transforms.augment_batch import RandOCTAugmentBatch
from angus_transforms.check_retina import CheckRetina, CheckRetinad, NotARetinaError
from angus_transforms.closing import Close, Closed, close_mask
from angus_transforms.drop_anomaly import DropAnomaly, DropAnomalyd
from angus_transforms.flatten import Flatten, Flattend, shift_columns
from angus_transforms.merge import MergeAnomaly, MergeAnomalyd, merge_anomaly
from angus_transforms.opening import Open, Opend, open_mask
from angus_transforms.prepare import PrepareBScansd
from angus_transforms.quality import signal_quality
from angus_transforms.ray_cast import MajorityRayCast, MajorityRayCastd, majority_ray_cast
from angus_transforms.resample import ResampleBScans, ResampleBScansd
from angus_transforms.resample_like import ResampleLike, ResampleLiked
from angus_transforms.rescale import RescaleBScans, RescaleBScansd, rescale_bscans
from angus_transforms.small_components import RemoveSmallComponents, RemoveSmallComponentsd, remove_small_components
from angus_transforms.tidy import TidyLesions, TidyLesionsd

__all__ = [
    "CheckRetina",
    "CheckRetinad",
    "Close",
    "Closed",
    "DropAnomaly",
    "DropAnomalyd",
    "FitLesionsToLayers",
    "FitLesionsToLayersd",
    "Flatten",
    "Flattend",
    "MajorityRayCast",
    "MajorityRayCastd",
    "MergeAnomaly",
    "MergeAnomalyd",
    "NotARetinaError",
    "Open",
    "Opend",
    "PrepareBScansd",
    "RandOCTAugment",
    "RandOCTAugmentBatch",
    "RandOCTAugmentd",
    "RemoveSmallComponents",
    "RemoveSmallComponentsd",
    "ResampleBScans",
    "ResampleBScansd",
    "ResampleLike",
    "ResampleLiked",
    "RescaleBScans",
    "RescaleBScansd",
    "TidyLesions",
    "TidyLesionsd",
    "close_mask",
    "majority_ray_cast",
    "merge_anomaly",
    "open_mask",
    "remove_small_components",
    "rescale_bscans",
    "shift_columns",
    "signal_quality",
]
