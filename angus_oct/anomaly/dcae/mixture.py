"""What healthy codes are like at each place in the retina. It sees in every direction, and the linear SVM in one."""

import warnings

import torch

from angus_oct.anomaly.dcae.fitted import Fitted
from angus_oct.errors import InputError

PLACE_GAIN = 10.0  # a tenth of the retina's thickness counts like one standard deviation of a code
LEAST_VARIANCE = 0.1
ROUNDS = 4
ZONES = 64
LEAST_SAMPLES = 1000
LEAST_DARKNESS = -0.5  # or a bright lesion would make up for its surprise
BASELINE = 0.1  # the quantile of a B-scan's surprise that is taken for healthy tissue


class HealthyMixture(Fitted):
    """Adds two measures of a superpixel, each in standard deviations of healthy ones.

    One is the surprise of its code and place to a mixture of Gaussians. The other is its distance beyond the SVM's
    plane against that of healthy tissue in the same zone, since the fovea is dark by nature.

    Args:
        components: the Gaussians.
        dimensions: the principal components of the codes that they describe.
        svm_weight: the weight of the second measure.
        baseline_weight: how much of a B-scan's lowest surprise is put down to its device and subtracted.
    """

    mean: torch.Tensor
    axes: torch.Tensor
    whitening: torch.Tensor
    centres: torch.Tensor
    costs: torch.Tensor
    spread: torch.Tensor
    zones: torch.Tensor
    zone_means: torch.Tensor
    zone_spreads: torch.Tensor
    threshold: torch.Tensor

    def __init__(self, *, components: int, dimensions: int, svm_weight: float, baseline_weight: float) -> None:
        self.components, self.dimensions = components, dimensions
        self.svm_weight, self.baseline_weight = svm_weight, baseline_weight
        super().__init__(*self._shapes(0))

    def reserve(self, codes: int) -> None:
        """Take the shapes that fitting will give for codes of this length."""
        self.store(**{name: torch.zeros(shape) for name, shape in self._shapes(codes).items()})

    def fit(self, codes: torch.Tensor, places: torch.Tensor, distances: torch.Tensor) -> None:
        """Fit all but the threshold to healthy (count, codes), their (count, 2) places and the SVM's distances."""
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        if len(codes) < LEAST_SAMPLES:
            raise InputError(f"the mixture needs at least {LEAST_SAMPLES} samples, not {len(codes)}")
        variances, axes = (part[..., -self.dimensions :] for part in torch.linalg.eigh(codes.double().T.cov()))
        self.store(mean=codes.mean(0), axes=axes / variances.clamp_min(1e-6 * variances[-1]).sqrt())
        points = self._points(codes, places)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a few rounds are enough
            gaussians = GaussianMixture(self.components, reg_covar=LEAST_VARIANCE, max_iter=ROUNDS, random_state=0)
            gaussians.fit(points.cpu().numpy())
            zones = KMeans(ZONES, random_state=0).fit(places.cpu().numpy())
        whitening, means, weights = map(
            torch.from_numpy, (gaussians.precisions_cholesky_, gaussians.means_, gaussians.weights_)
        )
        self.store(
            whitening=whitening.movedim(0, 1),
            centres=(means[:, None] @ whitening)[:, 0],
            costs=-2 * (whitening.diagonal(dim1=1, dim2=2).log().sum(1) + weights.log()),
            zones=zones.cluster_centers_,
        )
        self.store(spread=self._surprise(points).std())

        # Each zone also gets one average sample, so that one with few of its own has a spread.
        members = self._zone_of(places)
        counts = members.bincount(minlength=ZONES) + 1
        zone_means = (members.bincount(distances, ZONES) + distances.mean()) / counts
        squares = members.bincount((distances - zone_means[members]).square(), ZONES) + distances.var()
        self.store(zone_means=zone_means, zone_spreads=(squares / counts).sqrt())

    def forward(self, codes: torch.Tensor, places: torch.Tensor, distances: torch.Tensor) -> torch.Tensor:
        """How unusual each superpixel of one B-scan is. The threshold is not subtracted."""
        with torch.autocast(codes.device.type, enabled=False):
            surprise, zone = self._surprise(self._points(codes, places)) / self.spread, self._zone_of(places)
        darkness = ((distances - self.zone_means[zone]) / self.zone_spreads[zone]).clamp_min(LEAST_DARKNESS)
        return surprise - self.baseline_weight * surprise.quantile(BASELINE) + self.svm_weight * darkness

    def _points(self, codes: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        return torch.cat([(codes - self.mean) @ self.axes, PLACE_GAIN * places], 1)

    def _surprise(self, points: torch.Tensor) -> torch.Tensor:
        """Twice the negative log-likelihood under the likeliest Gaussian, up to a constant."""
        offsets = (torch.tensordot(batch, self.whitening, 1).sub_(self.centres) for batch in points.split(256))
        return torch.cat([(offset.norm(dim=2).square() + self.costs).amin(1) for offset in offsets])

    def _zone_of(self, places: torch.Tensor) -> torch.Tensor:
        return torch.cdist(places, self.zones).argmin(1)

    def _shapes(self, codes: int) -> dict[str, tuple[int, ...]]:
        kept = min(codes, self.dimensions)
        return {
            "mean": (codes,),
            "axes": (codes, kept),
            "whitening": (kept + 2, self.components, kept + 2),
            "centres": (self.components, kept + 2),
            "costs": (self.components,),
            "spread": (),
            "zones": (ZONES, 2),
            "zone_means": (ZONES,),
            "zone_spreads": (ZONES,),
            "threshold": (),
        }
