"""Ends the training of a model that has parts which are fitted rather than trained."""

from collections.abc import Mapping
from typing import Any, cast

import torch

from angus_oct.anomaly.detector import AnomalyDetector
from angus_oct.runtime.devices import rank
from angus_oct.training.bundle_writer import BundleWriter


class FittingBundleWriter(BundleWriter):
    """Calls `network.fit(**fit)` when the trainer has finished with a part of that network, and writes all of it."""

    def __init__(self, *, network: AnomalyDetector, fit: Mapping[str, Any], **bundle: Any) -> None:
        super().__init__(**bundle)
        self.network, self.fit = network, fit

    def write(self, weights: Mapping[str, torch.Tensor], **outcome: Any) -> None:
        """The trained part's last `weights` are in the network already."""
        self.network.eval().fit(**self.fit)
        if hasattr(self.network, "threshold"):
            outcome["threshold"] = float(cast(torch.Tensor, self.network.threshold))
        super().write(self.network.state_dict(), **outcome)

    def write_untrained(self) -> None:
        """For a network that needs no gradients."""
        if rank() == 0:
            self.write({})
