"""The linear one-class SVM (Schölkopf et al., 2001)."""

import math

import torch

from angus_oct.anomaly.dcae.fitted import Fitted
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

    def fit(
        self, features: torch.Tensor, *, origin: torch.Tensor, nu: float, healthy_share: float | None = None
    ) -> None:
        """Fit the plane. With `healthy_share`, it is then moved parallel to itself until that share lies beyond it."""
        from sklearn.linear_model import SGDOneClassSVM

        # At the optimum exactly ν of the points lie beyond the plane, which the solver only approaches.
        share = nu if healthy_share is None else healthy_share
        if not (0 < nu < 1 and 0 < share < 1):
            raise InputError(f"nu and healthy_share must lie between 0 and 1, not {nu} and {healthy_share}")
        points = features - origin
        solver = SGDOneClassSVM(
            nu=nu,
            learning_rate="constant",
            eta0=0.01,
            average=UPDATES // 2,
            max_iter=math.ceil(UPDATES / len(points)),
            tol=None,
            random_state=0,
        ).fit((points / points.norm(dim=1).mean()).cpu().double().numpy())
        normal = torch.from_numpy(solver.coef_).to(points)
        normal /= (points @ normal).std()
        self.store(origin=origin, normal=normal, offset=(points @ normal).quantile(share))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """The distance beyond the plane, in standard deviations of the healthy features. Positive is anomalous."""
        return self.offset - ((features - self.origin) * self.normal).sum(1)
