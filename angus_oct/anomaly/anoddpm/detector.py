"""AnoDDPM: anomaly maps from what a diffusion model of healthy retinas fails to restore (Wyatt et al., 2022)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.anomaly.anoddpm.diffusion import SimplexScheduler
from angus_oct.anomaly.anoddpm.simplex import SimplexNoise
from angus_oct.anomaly.band import Band
from angus_oct.anomaly.detector import AnomalyDetector
from angus_oct.anomaly.samples import HealthySamples
from angus_oct.errors import InputError
from angus_oct.inference.predictions import predict_retina
from angus_oct.networks.retina import RetinaFinder

NARROWEST_CROP = 0.7  # of a B-scan's width, in training
FIT_BATCH = 8


class AnoDDPM(AnomalyDetector):
    """Buries the flattened retina in simplex noise, and denoises it. The score is the squared change.

    Args:
        depth: the rows of the flattened B-scan that are looked at, counted from just below the retina.
        size: (lateral, axial) pixels to which this window is resized.
        noise_step: how far along the scheduler's steps it is noised.
        denoising_steps: network calls on the way back; `noise_step` of them skip none.
        smoothing: the odd side of the box over which the score is averaged, in the window's pixels.
    """

    threshold: torch.Tensor

    def __init__(
        self,
        *,
        unet: nn.Module,
        scheduler: SimplexScheduler,
        noise: SimplexNoise,
        retina: RetinaFinder,
        depth: int,
        size: Sequence[int],
        noise_step: int,
        denoising_steps: int,
        smoothing: int,
    ) -> None:
        super().__init__()
        if not 1 <= denoising_steps <= noise_step <= scheduler.num_train_timesteps:
            raise InputError(f"cannot denoise from step {noise_step} in {denoising_steps} steps")
        self.unet, self.scheduler, self.noise, self.retina = unet, scheduler, noise, retina
        self.depth, self.size, self.smoothing = depth, tuple(size), smoothing
        self.timesteps = torch.linspace(noise_step - 1, -1, denoising_steps + 1).round().int().tolist()
        self.register_buffer("threshold", torch.tensor(0.0))

    def detect(self, bscans: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        pairs = enumerate(zip(bscans[:, 0], predict_retina(self.retina, bscans)[:, 0], strict=True))
        bands = {index: band for index, pair in pairs if (band := Band.of(*pair))}
        score = torch.zeros_like(bscans)
        if bands:
            errors = self.error(torch.stack([self.window(band)[:1] for band in bands.values()]))
            for (index, band), error in zip(bands.items(), errors, strict=True):
                enlarged = F.interpolate(error[None], (bscans.shape[2], self.depth), mode="bilinear")[0]
                score[index] = band.restore(F.pad(enlarged, (band.retina.shape[-1] - self.depth, 0)))
        return score > self.threshold, score

    def window(self, band: Band, columns: slice = slice(None)) -> torch.Tensor:
        """(2, *size): the image in [-1, 1], and the retina's mask."""
        channels = torch.stack([band.pixels, band.retina])[:, columns]
        channels = F.pad(channels, (self.depth - channels.shape[-1], 0))
        image, retina = F.interpolate(channels[None], self.size, mode="bilinear", antialias=True)[0]
        # Tissue stays clear of ±1, where the scheduler clips. What surrounds it is no part of the task.
        return torch.stack([torch.lerp(image.new_tensor(-1), 1.5 * image - 0.75, retina).clamp(-1, 1), retina])

    def random_windows(self, band: Band, count: int) -> torch.Tensor:
        """Windows to train on: parts of the band's width, half of them mirrored."""
        windows, width = [], len(band.pixels)
        for share, place, mirror in torch.rand(count, 3).tolist():
            spare = (1 - NARROWEST_CROP) * share * width
            window = self.window(band, slice(int(spare * place), width - int(spare * (1 - place))))
            windows.append(window.flip(1) if mirror < 0.5 else window)
        return torch.stack(windows)

    @torch.no_grad()
    def restore(self, images: torch.Tensor) -> torch.Tensor:
        """Noise and denoise. All images get the same noise, so that batches and their order never change a map."""
        generator = torch.Generator().manual_seed(0)

        def draw() -> torch.Tensor:
            return self.noise(1, self.size, device=images.device, generator=generator)

        sample = self.scheduler.add_noise(images, draw(), torch.tensor(self.timesteps[:1]))
        for timestep, earlier in pairwise(self.timesteps):
            predicted = self.unet(sample, torch.full((len(images),), timestep, device=images.device)).float()
            sample = self.scheduler.step_to(
                earlier, timestep=timestep, sample=sample, predicted_noise=predicted, noise=draw()
            )
        return sample

    def error(self, images: torch.Tensor) -> torch.Tensor:
        squared = (self.restore(images) - images).square()
        return F.avg_pool2d(squared, self.smoothing, 1, self.smoothing // 2, count_include_pad=False)

    def fit(self, *, healthy: HealthySamples, limit: int, healthy_share: float) -> None:
        """Set the threshold so that it marks `healthy_share` of the retina in `limit` healthy windows."""
        batches = healthy.pool[:limit].float().split(FIT_BATCH)
        errors = torch.cat([self.error(windows[:, :1])[windows[:, 1:] > 0.5] for windows in batches])
        self.threshold.copy_(errors.quantile(1 - healthy_share))
