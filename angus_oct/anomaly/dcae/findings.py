"""A sample of a cohort's anomalous superpixels, which categories are fitted on and illustrated with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import torch

from angus_oct.anomaly.band import find_bands
from angus_oct.anomaly.dcae.detector import DCAE
from angus_oct.anomaly.dcae.patches import PATCH, cut_pairs
from angus_oct.training.batches import bscans_of


@dataclass(frozen=True)
class Findings:
    """Anomalous superpixels, on the CPU.

    Attributes:
        features: (count, features).
        patches: (count, 32, 32) pictures of them, uint8.
        scans: (count,) the index of the scan that each comes from.
    """

    features: torch.Tensor
    patches: torch.Tensor
    scans: torch.Tensor

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: torch.Tensor) -> Self:
        return type(self)(self.features[rows], self.patches[rows], self.scans[rows])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(torch.cat(tensors) for tensors in zip(*(vars(part).values() for part in parts), strict=True)))


def sample_findings(network: DCAE, images: Iterable[tuple[int, torch.Tensor]], *, per_scan: int, seed: int) -> Findings:
    """At most `per_scan` random anomalous superpixels from each numbered, preprocessed scan."""
    generator = torch.Generator().manual_seed(seed)
    nothing = Findings(
        torch.empty(0, len(network.svm.origin)), torch.empty(0, PATCH, PATCH).byte(), torch.empty(0).long()
    )
    samples = [nothing]
    for scan, image in images:
        # Those with the lowest random keys are a fair sample, and a whole volume's features never exist at once.
        kept, keys = nothing, torch.empty(0)
        for _, band in find_bands(network.retina, bscans_of(image)):
            superpixels = network.describe(band)
            anomalous = superpixels.distances > 0
            patches = cut_pairs(band.pixels, superpixels.centres[anomalous])[:, 0]
            pictures = (25 + 215 * patches).clamp(0, 255).byte().cpu()
            found = Findings(superpixels.features[anomalous].cpu(), pictures, torch.full((len(patches),), scan))
            keys, order = torch.cat([keys, torch.rand(len(found), generator=generator)]).sort()
            kept, keys = Findings.join([kept, found]).take(order[:per_scan]), keys[:per_scan]
        samples.append(kept)
    return Findings.join(samples)
