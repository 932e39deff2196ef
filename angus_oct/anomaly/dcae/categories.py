"""Categories of anomalies: spherical k-means, with k chosen by the Davies-Bouldin index."""

from collections.abc import Sequence

import torch
from torch.nn import functional as F

from angus_oct.anomaly.dcae.fitted import Fitted
from angus_oct.errors import InputError

PAPER_COUNTS = range(2, 31)
MOST_ROUNDS = 50
SETTLED_SHARE = 0.002  # of the points may still change their cluster


def spherical_kmeans(directions: torch.Tensor, count: int, *, seed: int = 0) -> torch.Tensor:
    """`count` unit centroids of unit vectors under the cosine distance, the largest cluster first."""
    from sklearn.cluster import kmeans_plusplus

    centroids = directions[kmeans_plusplus(directions.cpu().numpy(), count, random_state=seed)[1]]
    members = (directions @ centroids.T).argmax(1)
    for _ in range(MOST_ROUNDS):
        sums = F.one_hot(members, count).T.to(directions) @ directions
        centroids = torch.where(sums.any(1, keepdim=True), F.normalize(sums), centroids)
        before, members = members, (directions @ centroids.T).argmax(1)
        if (before != members).float().mean() <= SETTLED_SHARE:
            break
    return centroids[members.bincount(minlength=count).argsort(descending=True, stable=True)]


class Categories(Fitted):
    """Sorts features by their nearest centroid.

    Attributes:
        centroids: (categories, features); empty until fitted.
        davies_bouldin: a row for each number of categories that was tried, with its index.
    """

    centroids: torch.Tensor
    davies_bouldin: torch.Tensor

    def __init__(self) -> None:
        super().__init__("centroids", "davies_bouldin")

    def __len__(self) -> int:
        return len(self.centroids)

    def fit(self, features: torch.Tensor, *, counts: Sequence[int] = PAPER_COUNTS, seed: int = 0) -> None:
        """Cluster for each of `counts`, and keep the clustering with the lowest index."""
        from sklearn.metrics import davies_bouldin_score

        directions = F.normalize(features.float())
        distinct = len(directions.unique(dim=0))
        if distinct <= min(counts):
            raise InputError(f"{distinct} anomalous superpixels are too few for {min(counts)} categories")
        fits = {count: spherical_kmeans(directions, count, seed=seed) for count in counts if count < distinct}
        points = directions.cpu().numpy()
        indices = {k: davies_bouldin_score(points, (directions @ fit.T).argmax(1).cpu()) for k, fit in fits.items()}
        self.store(centroids=fits[min(indices, key=indices.__getitem__)], davies_bouldin=list(indices.items()))

    def similarities(self, features: torch.Tensor) -> torch.Tensor:
        """The cosine between each of (count, features) and each centroid."""
        if not len(self):
            raise InputError("this model has no categories; fit them with `angus categories`")
        return F.normalize(features.float()) @ self.centroids.T

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Each one's category, from 1."""
        return self.similarities(features).argmax(1) + 1
