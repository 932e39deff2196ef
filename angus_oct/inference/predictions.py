"""What `BScanInferer` keeps of a batch of B-scans, for each kind of network."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import nn
from torch.nn import functional as F

from angus_oct.networks.argmax import first_greatest
from angus_oct.networks.bayesian_unet import BayesianUNet
from angus_oct.networks.layers import LayerFinder
from angus_oct.networks.retina import RetinaFinder, between
from angus_oct.networks.unet import ResidualUNet
from angus_oct.surfaces.layers import surfaces_to_layers


def predict_labels(network: nn.Module, bscans: torch.Tensor, *, channels: Sequence[int] = ()) -> torch.Tensor:
    """The most likely class of each pixel. With the `channels` of each of several outputs, one channel for each."""
    logits = own_logits(network, bscans)
    outputs = logits.split(list(channels) or logits.shape[1], 1)
    return torch.cat([most_likely(output, like=bscans) for output in outputs], 1)


def own_logits(network: nn.Module, bscans: torch.Tensor) -> torch.Tensor:
    """On the grid where the network computes them, which may be coarser than the B-scans' by a whole factor."""
    is_plain = isinstance(network, ResidualUNet) and type(network).forward is ResidualUNet.forward
    return cast(ResidualUNet, network).strided_logits(bscans) if is_plain else network(bscans)


@torch.no_grad()
def most_likely(logits: torch.Tensor, *, like: torch.Tensor) -> torch.Tensor:
    """The class with the greatest of the logits, once they are interpolated to the size of `like`.

    A class wins nowhere between pixels where the background beats it. So most of them need no interpolating.
    """
    labels = torch.zeros_like(like[:, :1], dtype=torch.uint8, memory_format=torch.contiguous_format)
    logits = logits.float().nan_to_num(0)
    leads = (logits - logits[:, :1]).amax(0)
    classes = [0, *(leads.flatten(1).amax(1) > 0).nonzero().flatten().tolist()]
    if len(classes) == 1:
        return labels
    box, zooms = _box_around(leads.amax(0)), [like.shape[axis] // logits.shape[axis] for axis in (2, 3)]
    fine = F.interpolate(logits[:, :, *box][:, classes], scale_factor=zooms, mode="bilinear")
    columns, rows = (slice(side.start * zoom, side.stop * zoom) for side, zoom in zip(box, zooms, strict=True))
    labels[:, 0, columns, rows] = labels.new_tensor(classes).take(first_greatest(fine, 1)[1].long())
    return labels


def _box_around(plane: torch.Tensor) -> tuple[slice, slice]:
    """Its positive pixels, and one more on each side."""
    columns, rows = ((plane.amax(axis) > 0).nonzero().flatten().tolist() for axis in (1, 0))
    return slice(max(columns[0] - 1, 0), columns[-1] + 2), slice(max(rows[0] - 1, 0), rows[-1] + 2)


def predict_ordered_layers(network: LayerFinder, bscans: torch.Tensor) -> torch.Tensor:
    """The layers 1 to 10 between the network's surfaces, and 0 outside the retina."""
    columns = network.surfaces(bscans).transpose(0, 1).flatten(1)
    return surfaces_to_layers(columns, bscans.shape[-1]).view_as(bscans)


def predict_retina(network: RetinaFinder, bscans: torch.Tensor) -> torch.Tensor:
    """1 from the inner limiting membrane to Bruch's membrane."""
    return between(*network.bounds(bscans), bscans.shape[-1]).to(torch.uint8)


def predict_layers(network: BayesianUNet, bscans: torch.Tensor, *, passes: int) -> torch.Tensor:
    """Two channels: the most likely layer, and the uncertainty."""
    logits, variance = network.sample(bscans, passes)
    layers = network.to_input_size(logits).max(1, keepdim=True).indices
    return torch.cat([layers, network.to_input_size(variance)], 1)
