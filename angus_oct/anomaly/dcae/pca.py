"""The paper's baselines: principal components in place of the autoencoders."""

import numpy as np
import torch

from angus_oct.anomaly.dcae.fitted import Fitted
from angus_oct.anomaly.dcae.patches import cut_pairs


class PcaFeatures(Fitted):
    """Each scale's first principal components, side by side.

    Args:
        components: how many to keep of each scale; or, below 1, the share of its variance that they must describe.
    """

    mean: torch.Tensor
    axes: torch.Tensor

    def __init__(self, *, components: float) -> None:
        super().__init__("mean", "axes")
        self.components = components

    def fit(self, pairs: torch.Tensor) -> None:
        from scipy.linalg import block_diag
        from sklearn.decomposition import PCA

        scales = pairs.flatten(2).cpu().unbind(1)
        fits = [PCA(self.components, svd_solver="covariance_eigh").fit(scale.float().numpy()) for scale in scales]
        self.store(mean=np.concatenate([fit.mean_ for fit in fits]), axes=block_diag(*(f.components_ for f in fits)))

    def forward(self, pairs: torch.Tensor) -> torch.Tensor:
        return (pairs.flatten(1) - self.mean) @ self.axes.T

    def codes(self, pairs: torch.Tensor) -> torch.Tensor:
        return self(pairs)

    def join(self, codes: torch.Tensor) -> torch.Tensor:
        return codes

    def dense_codes(self, pixels: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
        return self(cut_pairs(pixels, centres))
