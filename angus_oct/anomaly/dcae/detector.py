"""DCAE: anomaly maps from patch features that a one-class SVM has seen in healthy retinas (Seeböck et al., 2016)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.nn import functional as F

from angus_oct.anomaly.band import Band, map_bands
from angus_oct.anomaly.dcae.autoencoders import AutoencoderFeatures
from angus_oct.anomaly.dcae.categories import Categories
from angus_oct.anomaly.dcae.mixture import HealthyMixture
from angus_oct.anomaly.dcae.patches import cut_pairs, in_batches
from angus_oct.anomaly.dcae.pca import PcaFeatures
from angus_oct.anomaly.dcae.places import places_of, pool_neighbours
from angus_oct.anomaly.dcae.superpixels import superpixels_within
from angus_oct.anomaly.dcae.svm import OneClassSVM
from angus_oct.anomaly.detector import AnomalyDetector
from angus_oct.anomaly.samples import HealthySamples
from angus_oct.networks.retina import RetinaFinder

MIXTURE_SAMPLES, THRESHOLD_BANDS = 60_000, 120  # at most


@dataclass(frozen=True, kw_only=True)
class Superpixels:
    """The superpixels of one band.

    Attributes:
        numbers: their map, from 1, with 0 outside the retina.
        centres: (count, 2) in the band.
        features: (count, features), measured from the SVM's origin.
        distances: how far each lies beyond the boundary of the healthy ones. Positive is anomalous.
    """

    numbers: torch.Tensor
    centres: torch.Tensor
    features: torch.Tensor
    distances: torch.Tensor

    def paint(self, values: torch.Tensor) -> torch.Tensor:
        """Fill each superpixel with its one of the (..., count) values."""
        return F.pad(values, (1, 0))[..., self.numbers]


class DCAE(AnomalyDetector):
    """Marks the superpixels that lie beyond the boundary of the healthy ones, where the score is above 0.5.

    Args:
        mixture: judges each superpixel with its place and neighbours. Without one the boundary is the SVM's plane,
            as in the paper.
        superpixel: the side of an average superpixel, in pixels.
        dense: share computation between overlapping patches. It changes nothing but the time.
    """

    def __init__(
        self,
        *,
        features: AutoencoderFeatures | PcaFeatures,
        retina: RetinaFinder,
        mixture: HealthyMixture | None = None,
        superpixel: int = 4,
        dense: bool = True,
    ) -> None:
        super().__init__()
        self.features, self.retina, self.superpixel, self.dense = features, retina, superpixel, dense
        self.svm, self.mixture, self.categories = OneClassSVM(), mixture, Categories()
        if isinstance(features, AutoencoderFeatures):  # `monai.bundle.load` skips tensors of another shape
            zeros = torch.zeros(features.joint.out_features)
            self.svm.store(origin=zeros, normal=zeros, offset=0.0)
            if mixture is not None:
                mixture.reserve(features.joint.in_features)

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
        codes = self._codes(band, centres)
        features = self.features.join(codes).float()
        alone = Superpixels(
            numbers=numbers, centres=centres, features=features - self.svm.origin, distances=self.svm(features)
        )
        if self.mixture is None:
            return alone
        unusual = alone.paint(self.mixture(codes.float(), places_of(band, centres), alone.distances))
        return replace(alone, distances=pool_neighbours(unusual, band.retina, centres) - self.mixture.threshold)

    def fit(
        self,
        *,
        healthy: HealthySamples,
        limit: int,
        fit_features: Callable[[Any, torch.Tensor], None],
        nu: float,
        healthy_share: float | None,
        dark_origin: bool = True,
    ) -> None:
        """Finish the features and fit the SVM, on at most `limit` healthy pairs, and then the mixture.

        Args:
            dark_origin: the SVM's origin is a dark, featureless patch and not zero. What has lost the retina's layers
                and brightness lies that way.
        """
        pairs = healthy.pool[:limit]
        fit_features(self.features.eval(), pairs)
        origin = in_batches(self.features, torch.zeros_like(pairs[:1]))[0]
        self.svm.fit(in_batches(self.features, pairs), origin=origin * dark_origin, nu=nu, healthy_share=healthy_share)
        if self.mixture is not None:
            self._fit_mixture(self.mixture, healthy.bands, min(len(healthy.pool), MIXTURE_SAMPLES))
            self._fit_threshold(self.mixture, healthy.bands, healthy_share or nu)

    @torch.no_grad()
    def _fit_mixture(self, mixture: HealthyMixture, bands: Sequence[Band], count: int) -> None:
        samples = []
        mirrored = (replace(band, pixels=band.pixels.flip(0), retina=band.retina.flip(0)) for band in bands[1::2])
        for band in (*bands[::2], *mirrored):  # so that either eye looks normal
            pixels = band.retina.nonzero()
            centres = pixels[torch.randint(len(pixels), (math.ceil(count / len(bands)),))]
            samples.append((self._codes(band, centres), places_of(band, centres)))
        codes, places = map(torch.cat, zip(*samples, strict=True))
        mixture.fit(codes, places, self.svm(self.features.join(codes)))

    def _fit_threshold(self, mixture: HealthyMixture, bands: Sequence[Band], share: float) -> None:
        mixture.store(threshold=0.0)
        spread = bands[:: math.ceil(len(bands) / THRESHOLD_BANDS)]
        mixture.store(threshold=torch.cat([self.describe(band).distances for band in spread]).quantile(1 - share))

    def _codes(self, band: Band, centres: torch.Tensor) -> torch.Tensor:
        if self.dense:
            return self.features.dense_codes(band.pixels, centres)
        return in_batches(self.features.codes, cut_pairs(band.pixels, centres))

    def _mark(self, band: Band) -> torch.Tensor:
        superpixels = self.describe(band)
        return superpixels.paint(torch.stack([superpixels.distances > 0, superpixels.distances.sigmoid()]))

    def _categorise(self, band: Band) -> torch.Tensor:
        superpixels = self.describe(band)
        return superpixels.paint(self.categories(superpixels.features) * (superpixels.distances > 0))
