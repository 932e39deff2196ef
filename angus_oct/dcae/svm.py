"""The linear one-class SVM (Schölkopf et al., 2001)."""

import math

import torch

from angus_oct.dcae.fitted import Fitted
from angus_oct.errors import InputError

UPDATES = 500_000


class OneClassSVM(Fitted):
    """The plane that separates healthy features from an origin by the widest margin, giving up a share ν of them.

    Only what lies towards the origin can be anomalous, so the choice of origin says what an anomaly is. With centred
    features there would be no such plane at all.
    """

    origin: torch.Tensor
    normal: torch.Tensor
    offset: torch.Tensor

    def __init__(self) -> None:
        super().__init__("origin", "normal", "offset")

    def fit(self, features: torch.Tensor, *, origin: torch.Tensor, nu: float) -> None:
        from sklearn.linear_model import SGDOneClassSVM

        if not 0 < nu < 1:
            raise InputError(f"nu must lie between 0 and 1, not {nu}")
        points = (features - origin).cpu().double()
        points /= points.norm(dim=1).mean()
        epochs = math.ceil(UPDATES / len(points))
        solver = SGDOneClassSVM(nu=nu, learning_rate="constant", eta0=0.01, max_iter=epochs, tol=None, random_state=0)
        normal = torch.from_numpy(solver.set_params(average=UPDATES // 2).fit(points.numpy()).coef_).to(features)
        # At the optimum exactly ν of the points lie beyond the plane, which the solver only approaches.
        heights = (features - origin) @ normal
        self.store(origin=origin, normal=normal / heights.std(), offset=heights.quantile(nu) / heights.std())

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """The distance beyond the plane, in standard deviations of the healthy features. Positive is anomalous."""
        return self.offset - ((features - self.origin) * self.normal).sum(1)
