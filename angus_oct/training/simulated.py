"""Simulated training pairs for each network, made on the training device as they are needed."""

from collections.abc import Callable, Sequence
from typing import Literal

import torch

from angus_oct.errors import InputError
from angus_oct.simulate import LESION_NAMES, Simulated, simulate_bscans
from angus_transforms import merge_anomaly, rescale_bscans


class SimulatedPairs:
    """Gives rescaled B-scans and their labels for a seed.

    Args:
        target: "layers" of healthy eyes, or "lesions". "surfaces" counts those above each pixel of any eye: 0 above the
            retina, 1 to 10 in its layers and 11 below. "retina" counts only the first and the last.
        classes: the lesions that get the labels 1 to M.
        find_anomalies: gives a preprocessed volume's anomaly map as channel 0. It becomes label M+1.
    """

    def __init__(
        self,
        *,
        target: Literal["layers", "surfaces", "retina", "lesions"],
        device: torch.device | str,
        classes: Sequence[str] = (),
        find_anomalies: Callable[[torch.Tensor], torch.Tensor] | None = None,
    ) -> None:
        self.target, self.classes, self.find_anomalies = target, classes, find_anomalies
        self.device = torch.device(device)
        self.count = 256 if self.device.type == "cuda" else 8

    def __call__(self, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
        simulated = simulate_bscans(self.count, healthy=self.target == "layers", seed=seed, device=self.device)
        images = rescale_bscans(simulated.image)
        if self.target == "layers":
            return images, simulated.layers
        if self.target in ("surfaces", "retina"):
            centres = torch.arange(images.shape[-1], device=self.device) + 0.5
            top, bottom = simulated.surfaces[:, :1, :, None], simulated.surfaces[:, -1:, :, None]
            if self.target == "surfaces":
                return images, simulated.layers.masked_fill(centres >= bottom, simulated.surfaces.shape[1])
            return images, (centres >= top).to(torch.uint8) + (centres >= bottom)
        return images, self._lesions(simulated, images)

    def _lesions(self, simulated: Simulated, images: torch.Tensor) -> torch.Tensor:
        labels = torch.zeros_like(simulated.lesions)
        for label, name in enumerate(self.classes, 1):
            if name not in LESION_NAMES:
                raise InputError(f"the simulator has no class '{name}', only {', '.join(LESION_NAMES)}")
            labels.masked_fill_(simulated.lesions == LESION_NAMES.index(name) + 1, label)
        if self.find_anomalies is None:
            return labels
        anomaly = self.find_anomalies(images.permute(1, 2, 3, 0))[:1].permute(3, 0, 1, 2)
        return merge_anomaly(labels, anomaly > 0, len(self.classes))
