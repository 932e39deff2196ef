"""The evaluation of the networks that find layers or the retina."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import torch

from angus_oct.metrics.layers import observe_layers
from angus_oct.metrics.scan_metric import Item, ScanMetric
from angus_oct.metrics.statistics import estimate
from angus_oct.metrics.tables import EVERYONE, stack
from angus_oct.results.maps import LoadMapd
from angus_oct.results.record import fingerprint
from angus_oct.runtime.bundle_files import read_training_record, seen_scans
from angus_oct.surfaces import LAYER_NAMES, SURFACE_NAMES, FindLayersd
from angus_transforms import ResampleLike


class LayerMetrics(ScanMetric[pd.DataFrame]):
    """Layer Dice and surface errors against each item's "label", or else against the graph search.

    Args:
        whole_retina: the prediction is one mask from the first surface to the last.
    """

    headline = "pooled_dice"

    def __init__(self, *, items: Sequence[Item], bundle_root: str, output_dir: str, whole_retina: bool = False) -> None:
        self.layers = ("retina",) if whole_retina else LAYER_NAMES
        self.surfaces = (SURFACE_NAMES[0], SURFACE_NAMES[-1]) if whole_retina else SURFACE_NAMES
        trained = {scan["input"] for scan in seen_scans(read_training_record(bundle_root))}
        warnings = []
        if seen := sum(fingerprint(item["image"]) in trained for item in items):
            warnings.append(f"The model was trained on {seen} of these scans, so these scores are too good.")
        if not all("label" in item for item in items):
            warnings.append(
                "The reference is the graph search, which is itself a model, and holds in healthy eyes only."
            )
        super().__init__(items=items, output_dir=output_dir, warnings=warnings)

    def count(self, item: Item, output: Mapping[str, Any]) -> pd.DataFrame:
        prediction, image = output["pred"], output["image"]
        if "label" in item:
            reference = LoadMapd("label", highest=len(LAYER_NAMES))({**item, "image": prediction})["label"]
        else:
            reference = ResampleLike()(FindLayersd()({"image": image.cpu()})["label"], image)
        found, true = (volume.as_subclass(torch.Tensor)[:1].cpu() for volume in (prediction, reference))
        true = true.clamp_max(len(self.layers))
        return observe_layers(found, true, layers=self.layers, surfaces=self.surfaces, patient=item["image"].name)

    def summarise(self, scans: list[pd.DataFrame]) -> pd.DataFrame:
        return stack({EVERYONE: estimate(pd.concat(scans))}, "group")
