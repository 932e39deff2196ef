"""The training augmentation, for a whole batch on its own device."""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from monai.transforms import Randomizable
from monai.utils import ensure_tuple_rep

from angus_transforms._arguments import positive_pair, within
from angus_transforms._bscans import plain
from angus_transforms._warp import sampling_grid, upload, warp_images, warp_labels

NOISE_STEP = 1009  # pixels


class RandOCTAugmentBatch(Randomizable):
    """Augment (batch, channel, lateral, axial) images in [0, 1] and their labels, each sample in its own way.

    One affine warp comes first, filling with 0. Blur and gamma follow, then `y = b (c (x - mean) + mean)`, then
    `clip(y + y n1 + n2, 0, 1)` with normal noise. The defaults are those of Seeböck et al. 2024, section 3.3.

    Args:
        flip: the probability of a lateral flip.
        rotation: the largest angle, in degrees, on the pixel grid.
        translation: the largest shift as a share of the size; one number, or lateral and axial.
        scale: both axes are zoomed by up to this share.
        lateral_scale: the range of a further lateral zoom, such as (0.7, 1.4). Ranges are drawn log-uniformly.
        axial_scale: the same in depth.
        brightness: how far `b` may lie from 1.
        contrast: how far `c` may lie from 1.
        gamma: the range of the exponent.
        blur: the largest standard deviation of a Gaussian blur, in pixels.
        speckle: the standard deviation of `n1`.
        noise: the standard deviation of `n2`.
        vary_noise: draw each sample's two deviations between 0 and those values.
        seed: of the random draws; `set_random_state` does the same later.

    Example:
        >>> augment = RandOCTAugmentBatch(gamma=(0.7, 1.4), vary_noise=True, seed=0)
        >>> images, labels = augment(torch.rand(4, 1, 64, 48), torch.ones(4, 1, 64, 48, dtype=torch.uint8))
        >>> tuple(images.shape), labels.unique().tolist()
        ((4, 1, 64, 48), [0, 1])
    """

    def __init__(
        self,
        *,
        flip: float = 0.5,
        rotation: float = 20.0,
        translation: float | Sequence[float] = 0.2,
        scale: float = 0.1,
        lateral_scale: Sequence[float] = (1.0, 1.0),
        axial_scale: Sequence[float] = (1.0, 1.0),
        brightness: float = 0.1,
        contrast: float = 0.1,
        gamma: Sequence[float] = (1.0, 1.0),
        blur: float = 0.0,
        speckle: float = 0.1,
        noise: float = 0.1,
        vary_noise: bool = False,
        seed: int | None = None,
    ) -> None:
        self.flip = within("flip", flip, 0, 1)
        self.rotation = within("rotation", rotation, 0, 180)
        self.translation = np.array([within("translation", share, 0, 1) for share in ensure_tuple_rep(translation, 2)])
        self.scale = within("scale", scale, 0, 0.9)
        self.log_scales = np.log(
            [positive_pair("lateral_scale", lateral_scale), positive_pair("axial_scale", axial_scale)]
        )
        self.brightness = within("brightness", brightness, 0, 1)
        self.contrast = within("contrast", contrast, 0, 1)
        self.log_gamma = np.log(positive_pair("gamma", gamma))
        self.blur = within("blur", blur, 0)
        self.deviations = np.array([within("speckle", speckle, 0), within("noise", noise, 0)])
        self.vary_noise = vary_noise
        if seed is not None:
            self.set_random_state(seed)

    def __call__(self, images: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if images.ndim != 4 or len(labels) != len(images) or labels.shape[-2:] != images.shape[-2:]:
            raise ValueError(
                "expected images and labels of one (batch, channel, lateral, axial) size, "
                f"not {tuple(images.shape)} and {tuple(labels.shape)}"
            )
        grid = sampling_grid(self.draw_matrices(len(images), images.shape[-2:]), images)
        return self.jitter(warp_images(plain(images), grid)), warp_labels(plain(labels), grid)

    def draw_matrices(self, count: int, size: Sequence[int]) -> np.ndarray:
        """Random (count, 3, 3) matrices that take an output's (lateral, axial, 1) index to the input's."""
        zoom = self._around(1, self.scale, (count, 1)) * self._log_uniform(self.log_scales, (count, 2))
        zoom[self.R.random(count) < self.flip, 0] *= -1
        angle = np.radians(self._around(0, self.rotation, (count,)))
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).transpose(2, 0, 1)
        centre = (np.array(size) - 1) / 2
        moved_centre = self._around(centre, self.translation * size, (count, 2))

        matrices = np.tile(np.eye(3), (count, 1, 1))
        matrices[:, :2, :2] = rotation / zoom[:, :, None]
        matrices[:, :2, 2] = centre - np.einsum("nij,nj->ni", matrices[:, :2, :2], moved_centre)
        return matrices

    def jitter(self, images: torch.Tensor) -> torch.Tensor:
        """Randomly change the intensities of float32 images, which may be overwritten."""
        count = len(images)
        brightness, contrast = self._around(1, self.brightness, (count,)), self._around(1, self.contrast, (count,))
        deviations = self.deviations[:, None] * self.R.uniform(0 if self.vary_noise else 1, 1, (2, count))
        draws = [brightness * contrast, brightness * (1 - contrast), self._log_uniform(self.log_gamma, (count,))]
        gain, mean_gain, gamma, speckle, noise = upload(np.vstack([*draws, deviations]), images.device).view(
            5, -1, 1, 1, 1
        )

        if self.blur:
            images = self._blur(images)
        if self.log_gamma.any():
            images = images.clamp_(min=1e-6).log_().mul_(gamma).exp_()
        images = torch.addcmul(mean_gain * images.mean((1, 2, 3), keepdim=True), gain, images)
        if self.deviations.any():
            # The sum of two normal noises is normal, which saves half of the random numbers.
            images.addcmul_(torch.hypot(images * speckle, noise), self._normal_noise(images))
        return images.clamp_(0, 1)

    def _normal_noise(self, like: torch.Tensor) -> torch.Tensor:
        """Random numbers are slow on a CPU, so each sample's are another window on one fresh draw."""
        generator = torch.Generator(like.device).manual_seed(int(self.R.randint(2**31)))
        size = like[0].numel()
        numbers = torch.randn(size + NOISE_STEP * (len(like) - 1), generator=generator, device=like.device)
        return numbers.unfold(0, size, NOISE_STEP).view_as(like)

    def _blur(self, images: torch.Tensor) -> torch.Tensor:
        """A sum of shifted copies, which is faster than a convolution with one kernel for each sample."""
        reach = math.ceil(2.5 * self.blur)
        sigmas = self.R.uniform(1e-3, self.blur, len(images))
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1)[:, None] / sigmas) ** 2)
        taps = upload(weights / weights.sum(0), images.device)[..., None, None, None]
        images = F.pad(images, [reach] * 4, mode="replicate")
        for axis in (-2, -1):
            copies = images.unfold(axis, len(taps), 1).unbind(-1)
            images = copies[0] * taps[0]
            for copy, tap in zip(copies[1:], taps[1:], strict=True):
                images.addcmul_(copy, tap)
        return images

    def _around(self, centre: float | np.ndarray, reach: float | np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return centre + reach * self.R.uniform(-1, 1, shape)

    def _log_uniform(self, log_ranges: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return np.exp(self.R.uniform(log_ranges[..., 0], log_ranges[..., 1], shape))
