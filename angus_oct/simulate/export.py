"""What happens to a B-scan on its way into a file: filters, compression, registration wedges and a corner glyph."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from angus_oct.simulate.chance import Chance
from angus_oct.simulate.devices import Device
from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import blur

BLOCK = 8


def export(image: Tensor, surfaces: Tensor, field: Field, device: Device, noise: Chance) -> Tensor:
    """Returns 256 grey levels in [0, 1]. `surfaces` is (B-scan, lateral, surface)."""
    chance = field.chance
    smoothed = chance.happens(device.processed)
    sharpened = chance.happens(0.4 * device.processed) * chance.uniform(0, 0.8)
    blurred = blur(image, chance.uniform(0.5, 1.5), chance.uniform(0.5, 1.6))
    image = torch.lerp(image, blurred, smoothed - (1 - smoothed) * sharpened)
    image.addcmul_(noise.white(*image.shape), chance.happens(device.processed) * chance.uniform(0, 0.045))
    image = _compress(image.clamp_(0, 1), 1e-4 + chance.happens(device.processed) * chance.uniform(0.01, 0.09))
    image = _add_wedges(_add_glyph(image, field, device), surfaces, field, device)
    return image.clamp_(0, 1).mul_(255).round_().div_(255)


def _compress(image: Tensor, step: Tensor) -> Tensor:
    """Quantise the cosine transform of each block as JPEG does, high frequencies most."""
    count, width, depth = image.shape
    index = torch.arange(BLOCK, device=image.device)
    cosines = F.normalize(((index + 0.5) * index[:, None] * math.pi / BLOCK).cos(), dim=1)
    transform = torch.kron(cosines, cosines)
    quantum = step * (0.4 + (index + index[:, None]).flatten() / 6)
    padded = F.pad(image, (0, -depth % BLOCK, 0, -width % BLOCK))
    blocks = padded.unflatten(2, (-1, BLOCK)).unflatten(1, (-1, BLOCK)).transpose(2, 3)
    spectrum = (blocks.reshape(count, -1, BLOCK**2) @ transform.T).div_(quantum).round_().mul_(quantum)
    return (spectrum @ transform).view(blocks.shape).transpose(2, 3).reshape(padded.shape)[:, :width, :depth]


def _add_glyph(image: Tensor, field: Field, device: Device) -> Tensor:
    """The square with a line through it that shows the scan's direction."""
    chance = field.chance
    half = chance.uniform(14, 34).round()
    across = (torch.arange(image.shape[1], device=image.device)[:, None] - half - chance.uniform(8, 25).round()).abs()
    down = (field.rows + 0.5 - field.depth + 2 * half + chance.uniform(5, 25).round()).abs()
    frame = ((across == half) & (down <= 1.5 * half)) | ((across <= half) & (down % (1.5 * half).round() == 0))
    return torch.where(frame & (down <= 1.5 * half + 1) & (chance.happens(device.glyph) > 0), 0.8, image)


def _add_wedges(image: Tensor, surfaces: Tensor, field: Field, device: Device) -> Tensor:
    """White or black regions that registration left empty, above and below the retina."""
    chance = field.chance
    along = torch.linspace(-1, 1, image.shape[1], device=image.device)[:, None] * chance.normal(0.06)
    shift = (along + chance.normal(0.12)) * field.depth
    top = shift.minimum(surfaces[..., :1].amin(1, keepdim=True) - 8)
    bottom = (shift + field.depth).maximum(surfaces[..., -1:].amax(1, keepdim=True) + 30)
    empty = ((field.rows < top) | (field.rows > bottom)) & (chance.happens(device.wedges) > 0)
    return torch.where(empty, chance.happens(0.6), image)
