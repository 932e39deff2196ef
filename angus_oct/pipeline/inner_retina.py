"""The retina finder that an anomaly model is built on: a `retina` bundle's, or the small one in an anomaly bundle."""

from typing import Any

from torch import nn

from angus_oct.pipeline.predictor import Predictor
from angus_oct.runtime.bundle_files import read_config


def retina_network(bundle: str) -> nn.Module:
    network = Predictor(bundle).network
    return getattr(network, "retina", network)


def retina_config(bundle: str) -> dict[str, Any]:
    config = read_config(bundle, "inference")
    return config.get("retina") or config["network_def"]
