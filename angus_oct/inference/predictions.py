"""What `BScanInferer` keeps of a batch of B-scans, for each kind of network."""

from collections.abc import Sequence

import torch
from torch import nn

from angus_oct.networks.bayesian_unet import BayesianUNet
from angus_oct.networks.layers import LayerFinder
from angus_oct.networks.retina import RetinaFinder, between
from angus_oct.surfaces.layers import surfaces_to_layers


def predict_labels(network: nn.Module, bscans: torch.Tensor, *, channels: Sequence[int] = ()) -> torch.Tensor:
    """The most likely class of each pixel. With the `channels` of each of several outputs, one channel for each."""
    logits = network(bscans)
    outputs = logits.split(list(channels) or logits.shape[1], 1)
    return torch.cat([most_likely(output) for output in outputs], 1)


def most_likely(logits: torch.Tensor) -> torch.Tensor:
    return logits.max(1, keepdim=True).indices.to(torch.uint8)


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
