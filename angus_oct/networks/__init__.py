"""The networks, all on (batch, 1, lateral, axial)."""

from angus_oct.networks.attention_unet import AttentionUNet
from angus_oct.networks.bayesian_unet import BayesianUNet
from angus_oct.networks.deeplabv3 import DeepLabV3
from angus_oct.networks.layers import LayerFinder
from angus_oct.networks.retina import RetinaFinder, retina_classes
from angus_oct.networks.transunet import TransUNet
from angus_oct.networks.unet import ResidualUNet

__all__ = [
    "AttentionUNet",
    "BayesianUNet",
    "DeepLabV3",
    "LayerFinder",
    "ResidualUNet",
    "RetinaFinder",
    "TransUNet",
    "retina_classes",
]
