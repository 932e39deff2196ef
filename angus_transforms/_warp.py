"""Affine warps of (batch, channel, lateral, axial)."""

import numpy as np
import torch
import torch.nn.functional as F


def upload(values: np.ndarray, device: torch.device) -> torch.Tensor:
    """Copy to the device as float32 without waiting for the kernels in its queue."""
    tensor = torch.tensor(values, dtype=torch.float32)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def sampling_grid(matrices: np.ndarray, like: torch.Tensor) -> torch.Tensor:
    """The grid for (batch, 3, 3) matrices that take an output's (lateral, axial, 1) index to the input's."""
    size = np.array(like.shape[-2:])
    to_unit_square = np.column_stack([np.diag(2 / size), 1 / size - 1])[::-1]  # grid_sample names the last axis first
    per_column, per_row, origin = upload(to_unit_square @ matrices, like.device)[:, :, None, None].unbind(-1)
    columns, rows = (torch.arange(side, dtype=torch.float32, device=like.device) for side in like.shape[-2:])
    # Unlike affine_grid this has no matrix product, which autocast would round to half precision.
    return (torch.addcmul(origin, per_column, columns[:, None]) + per_row * rows).movedim(1, -1)


def warp_images(images: torch.Tensor, grid: torch.Tensor) -> torch.Tensor:
    return F.grid_sample(images.float(), grid, mode="bilinear", align_corners=False)


def warp_labels(labels: torch.Tensor, grid: torch.Tensor) -> torch.Tensor:
    channels = labels.reshape(len(labels), -1, *labels.shape[-2:]).float()
    return F.grid_sample(channels, grid, mode="nearest", align_corners=False).to(labels.dtype).reshape(labels.shape)
