"""Reads a bundle's weights, for inference or as the start of a training."""

import hashlib
import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from angus_oct.errors import InputError
from angus_oct.runtime.bundle_files import read_config
from angus_oct.runtime.config_ids import LOCAL_IDS, MODEL_IDS, canonical, needed

WEIGHTS = Path("models", "model.pt")


def shipped_bundle(name: str) -> str:
    """The folder of a bundle that comes with the package."""
    package = Path(__file__).resolve().parents[1]
    # A wheel holds the bundles inside the package, and a checkout beside it.
    bundles = package / "bundles" if (package / "bundles").is_dir() else package.parent / "bundles"
    return str(bundles / name)


def read_weights(bundle_root: str | Path) -> dict[str, torch.Tensor]:
    path = Path(bundle_root, WEIGHTS)
    if not path.is_file():
        raise InputError(f"{bundle_root} has no trained weights ({WEIGHTS} is missing); train it first")
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        raise InputError(f"{path} is damaged, or holds more than tensors") from error


def load_weights(network: nn.Module, bundle_root: str | Path) -> nn.Module:
    """The network with the bundle's trained weights."""
    try:
        network.load_state_dict(read_weights(bundle_root))
    except RuntimeError as error:
        raise InputError(f"the weights in {bundle_root} are those of another network than the config's") from error
    return network


def model_hash(
    bundle_root: str | Path,
    config: Mapping[str, Any] | None = None,
    network: nn.Module | None = None,
    other_models: Sequence[Any] = (),
) -> str:
    """Identifies a model by what decides its answer: its definition, its weights and the models that it consults.

    Args:
        config, network: the running ones, with any overrides. By default the bundle's files are read.
    """
    config = config or read_config(bundle_root, "inference")
    definition = needed(config, ["network", *MODEL_IDS], but=[*LOCAL_IDS, "retina_bundle"])
    others = [model.model_hash for model in other_models]
    digest = hashlib.sha256(canonical([definition, list(config["outputs"]), others]).encode())
    for name, tensor in (read_weights(bundle_root) if network is None else network.state_dict()).items():
        digest.update(name.encode() + tensor.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()[:16]


def network_config(bundle_root: str | Path) -> dict:
    """The definition of a bundle's network, for a bundle that is built on it."""
    return read_config(bundle_root, "inference")["network_def"]
