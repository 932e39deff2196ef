"""Trains the denoising autoencoder that joins the two scales' codes."""

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.anomaly.dcae.autoencoders import AutoencoderFeatures
from angus_oct.anomaly.dcae.patches import PATCH, in_batches

# A weak decoder needs large activations, beside which the ELU's bend is sharp: a unit is either on or off.
DECODER_GAIN = 0.1
EMPTY_PATCHES, EMPTY_BRIGHTNESS, EMPTY_SPECKLE = 1024, 0.12, (0.15, 0.08)


def fit_denoising_layer(
    features: AutoencoderFeatures,
    pairs: torch.Tensor,
    *,
    steps: int,
    corruption: float,
    sparsity: float = 0.0,
    silence: float = 0.0,
    batch_size: int = 128,
    learning_rate: float = 3e-3,
) -> None:
    """Train `features.joint` to restore the codes of healthy pairs, a share `corruption` of which is dropped.

    The two penalties make each unit a detector of one healthy pattern, so that an unknown one excites few units.

    Args:
        sparsity: the weight of the activations that healthy patches cause.
        silence: the weight of those that dark, featureless patches cause.
    """
    device = features.joint.weight.device
    centre = in_batches(features.codes, torch.zeros_like(pairs[:1]))[0]
    healthy, empty = (in_batches(features.codes, patches) - centre for patches in (pairs, _empty_pairs(device)))
    scale = healthy.square().mean().sqrt()
    healthy, empty = healthy / scale, empty / scale

    decoder = nn.Linear(features.joint.out_features, features.joint.in_features, device=device)
    optimizer = torch.optim.Adam([*features.joint.parameters(), *decoder.parameters()], learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps)
    for _ in range(steps):
        codes, empty_codes = _draw(healthy, batch_size), _draw(empty, batch_size // 4)
        activity = DECODER_GAIN * (1 + features.join(F.dropout(codes, corruption)))
        empty_activity = DECODER_GAIN * (1 + features.join(empty_codes))
        # Weighted by each unit's effect, since a unit could otherwise dodge the penalty by growing its weights.
        penalty = (sparsity * activity.mean(0) + silence * empty_activity.mean(0)) @ decoder.weight.norm(dim=0)
        optimizer.zero_grad()
        (F.mse_loss(decoder(activity), codes) + penalty / decoder.out_features).backward()
        optimizer.step()
        schedule.step()

    with torch.no_grad():  # from now on the layer takes the codes as they come
        features.joint.weight.div_(scale)
        features.joint.bias.sub_(features.joint.weight @ centre)


def _draw(codes: torch.Tensor, count: int) -> torch.Tensor:
    return codes[torch.randint(len(codes), (count,), device=codes.device)]


def _empty_pairs(device: torch.device) -> torch.Tensor:
    brightness, speckle = torch.rand(2, EMPTY_PATCHES, 1, 1, 1)
    noise = torch.randn(EMPTY_PATCHES, 2, PATCH, PATCH) * torch.tensor(EMPTY_SPECKLE)[:, None, None]
    return (EMPTY_BRIGHTNESS * brightness + speckle * noise).to(device)
