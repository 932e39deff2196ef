"""DCAE: anomaly maps from patch features that a one-class SVM has seen in healthy retinas (Seeböck et al., 2016)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional as F

from angus_oct.anomaly.band import Band, map_bands
from angus_oct.anomaly.dcae.autoencoders import AutoencoderFeatures
from angus_oct.anomaly.dcae.categories import Categories
from angus_oct.anomaly.dcae.patches import cut_pairs, in_batches
from angus_oct.anomaly.dcae.pca import PcaFeatures
from angus_oct.anomaly.dcae.superpixels import superpixels_within
from angus_oct.anomaly.dcae.svm import OneClassSVM
from angus_oct.anomaly.detector import AnomalyDetector
from angus_oct.anomaly.samples import HealthySamples
from angus_oct.networks.retina import RetinaFinder


@dataclass(frozen=True, kw_only=True)
class Superpixels:
    """The superpixels of one band.

    Attributes:
        numbers: their map, from 1, with 0 outside the retina.
        centres: (count, 2) in the band.
        features: (count, features), measured from the SVM's origin.
        distances: how far each lies beyond the SVM's plane. Positive is anomalous.
    """

    numbers: torch.Tensor
    centres: torch.Tensor
    features: torch.Tensor
    distances: torch.Tensor

    def paint(self, values: torch.Tensor) -> torch.Tensor:
        """Fill each superpixel with its one of the (..., count) values."""
        return F.pad(values, (1, 0))[..., self.numbers]


class DCAE(AnomalyDetector):
    """Marks the superpixels that lie beyond the SVM's plane, where the score is above 0.5.

    Args:
        superpixel: the side of an average superpixel, in pixels.
        dense: share computation between overlapping patches. It changes nothing but the time.
    """

    def __init__(
        self,
        *,
        features: AutoencoderFeatures | PcaFeatures,
        retina: RetinaFinder,
        superpixel: int = 4,
        dense: bool = True,
    ) -> None:
        super().__init__()
        self.features, self.retina, self.superpixel, self.dense = features, retina, superpixel, dense
        self.svm, self.categories = OneClassSVM(), Categories()
        if isinstance(features, AutoencoderFeatures):  # `monai.bundle.load` skips tensors of another shape
            zeros = torch.zeros(features.joint.out_features)
            self.svm.store(origin=zeros, normal=zeros, offset=0.0)

    def detect(self, bscans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        both = map_bands(self._mark, self.retina, bscans, channels=2)
        return both[:, :1], both[:, 1:]

    def categorise(self, bscans: torch.Tensor) -> torch.Tensor:
        """One channel: each anomalous pixel's category from 1, and 0 elsewhere."""
        return map_bands(self._categorise, self.retina, bscans, channels=1).to(torch.uint8)

    @torch.no_grad()
    def describe(self, band: Band) -> Superpixels:
        found = superpixels_within(band.pixels.cpu().numpy(), band.retina.cpu().numpy(), size=self.superpixel)
        numbers, centres = (torch.from_numpy(array).to(band.pixels.device) for array in found)
        if self.dense:
            features = self.features.dense(band.pixels, centres).float()
        else:
            features = in_batches(self.features, cut_pairs(band.pixels, centres)).float()
        distances = self.svm(features)
        return Superpixels(numbers=numbers, centres=centres, features=features - self.svm.origin, distances=distances)

    def fit(
        self,
        *,
        healthy: HealthySamples,
        limit: int,
        fit_features: Callable[[Any, torch.Tensor], None],
        nu: float,
        healthy_share: float | None,
    ) -> None:
        """Finish the features and fit the SVM, on at most `limit` healthy pairs.

        The SVM's origin is a dark, featureless patch: what has lost the retina's layers and brightness lies that way.
        """
        pairs = healthy.pool[:limit]
        fit_features(self.features.eval(), pairs)
        origin = in_batches(self.features, torch.zeros_like(pairs[:1]))[0]
        self.svm.fit(in_batches(self.features, pairs), origin=origin, nu=nu, healthy_share=healthy_share)

    def _mark(self, band: Band) -> torch.Tensor:
        superpixels = self.describe(band)
        return superpixels.paint(torch.stack([superpixels.distances > 0, superpixels.distances.sigmoid()]))

    def _categorise(self, band: Band) -> torch.Tensor:
        superpixels = self.describe(band)
        return superpixels.paint(self.categories(superpixels.features) * (superpixels.distances > 0))
