"""MONAI's diffusion parts, with simplex noise in place of Gaussian noise."""

from typing import Any

import torch
from monai.engines import DiffusionPrepareBatch
from monai.networks.schedulers import DDPMScheduler

from angus_oct.anomaly.anoddpm.simplex import SimplexNoise


class SimplexScheduler(DDPMScheduler):
    """A DDPM scheduler whose reverse step takes its noise from the caller, and may skip steps."""

    def step_to(
        self, earlier: int, *, timestep: int, sample: torch.Tensor, predicted_noise: torch.Tensor, noise: torch.Tensor
    ) -> torch.Tensor:
        """Draw the sample at step `earlier` from the posterior, given the one at `timestep`. Step -1 is the image."""
        now = float(self.alphas_cumprod[timestep])
        then = float(self.alphas_cumprod[earlier]) if earlier >= 0 else 1.0
        beta = 1 - now / then
        image = ((sample - (1 - now) ** 0.5 * predicted_noise) / now**0.5).clamp(*self.clip_sample_values)
        mean = (then**0.5 * beta * image + (1 - beta) ** 0.5 * (1 - then) * sample) / (1 - now)
        return mean + (beta * (1 - then) / (1 - now)) ** 0.5 * noise


class SimplexPrepareBatch(DiffusionPrepareBatch):
    """Gives a trainer the images of a batch of windows, simplex noise to predict, and steps below `steps`."""

    def __init__(self, *, noise: SimplexNoise, steps: int) -> None:
        super().__init__(steps)
        self.noise = noise

    def get_noise(self, images: torch.Tensor) -> torch.Tensor:
        return self.noise(len(images), images.shape[2:], device=images.device)

    def __call__(self, batchdata: dict[str, torch.Tensor], *args: Any, **kwargs: Any) -> Any:
        return super().__call__({"image": batchdata["image"][:, :1]}, *args, **kwargs)
