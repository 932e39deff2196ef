"""The papers' networks, run as a first MONAI or PyTorch script would: float32, eager, augmented on the CPU."""

import math
from collections.abc import Sequence

import torch
from monai import transforms
from monai.data import DataLoader, Dataset
from monai.engines import SupervisedTrainer
from torch import nn
from torch.utils.data import RandomSampler

from angus_oct.networks import ResidualUNet

WORKERS = 4


def plain_trainer(
    images: torch.Tensor, labels: torch.Tensor, *, channels: Sequence[int], batch_size: int, device: str
) -> SupervisedTrainer:
    """Trains the ANGUS paper's U-Net on (B-scan, 1, lateral, axial) tensors in memory, augmented as in the paper."""
    keys = ("image", "label")
    augmentation = [
        transforms.RandFlipd(keys, prob=0.5, spatial_axis=0),
        transforms.RandAffined(
            keys,
            prob=1.0,
            rotate_range=math.radians(20),
            translate_range=[0.2 * side for side in images.shape[2:]],
            scale_range=(0.1, 0.1),
            mode=("bilinear", "nearest"),
            padding_mode="zeros",
        ),
        transforms.RandScaleIntensityd("image", factors=0.1, prob=1.0),
        transforms.RandShiftIntensityd("image", offsets=0.1, prob=1.0),
        transforms.RandGaussianNoised("image", std=0.1, prob=1.0),
    ]
    items = [{"image": image, "label": label} for image, label in zip(images, labels, strict=True)]
    dataset = Dataset(items, transforms.Compose(augmentation))
    sampler = RandomSampler(dataset, num_samples=10**5)  # one long epoch, so the workers start once
    with torch.device(device):
        network = ResidualUNet(out_channels=4, channels=channels)
    return SupervisedTrainer(
        device=device,
        max_epochs=1,
        train_data_loader=DataLoader(dataset, num_workers=WORKERS, batch_size=batch_size, sampler=sampler),
        network=network,
        optimizer=torch.optim.Adam(network.parameters(), 1e-4, weight_decay=1e-5),
        loss_function=lambda logits, target: nn.functional.cross_entropy(logits, target[:, 0].long()),
        decollate=False,
    )


def plain_weakand(*, out_channels: int, channels: Sequence[int], dropout: float) -> nn.Module:
    """The WeakAnD paper's U-Net, ready for Monte Carlo sampling."""
    network = ResidualUNet(out_channels=out_channels, channels=channels).eval()
    for block in (*network.encoder, *network.decoder):
        block.register_forward_hook(lambda block, inputs, output: nn.functional.dropout(output, dropout))
    return network


@torch.no_grad()
def plain_uncertainty(network: nn.Module, bscans: torch.Tensor, passes: int) -> torch.Tensor:
    return torch.stack([network(bscans).softmax(1) for _ in range(passes)]).var(0, correction=0).sum(1)
