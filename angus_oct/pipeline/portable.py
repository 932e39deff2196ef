"""A bundle's network as TorchScript and ONNX, which run where this package is not installed."""

import io
import json
import warnings
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import torch
from monai.data import save_net_with_metadata
from torch import nn
from torch.nn import functional as F

from angus_oct.errors import InputError
from angus_oct.inference.folding import folded
from angus_oct.pipeline.predictor import Predictor
from angus_oct.runtime.bundle_files import read_config

TORCHSCRIPT, ONNX, GUIDE = Path("models", "model.ts"), Path("models", "model.onnx"), Path("docs", "portable.md")
OPSET = 17

GUIDE_TEXT = """# The network without angus-oct

`models/model.onnx` (opset {opset}) and `models/model.ts` (TorchScript) hold the same network.

| | Shape | Content |
|---|---|---|
| Input `image` | (batch, 1, lateral, axial), any sizes | float32 in [0, 1], bright tissue, vitreous at axial index 0 |
| Output `pred` | (batch, {count}, lateral, axial) | Logits of {channels} |

A pixel should measure {lateral_mm} mm laterally and {axial_mm} mm axially; resize B-scans that are over 8% off.

```python
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession("models/model.onnx")


def segment(bscan):
    \"""The class of each pixel of a B-scan, given as a picture with the vitreous at the top.\"""
    black, white = np.percentile(bscan, [1, 99.8])
    image = np.clip((bscan - black) / (white - black), 0, 1).astype(np.float32)
    (logits,) = session.run(None, dict(image=image.T[None, None]))
    return logits[0].argmax(0).T
```

With PyTorch, the network is `torch.jit.load("models/model.ts")`.

angus-oct does more around the network: it inverts black-on-white scans, removes white borders, refuses images that
show no retina, and passes on only the rows around the retina.

{intended_use}
"""


class AnySize(nn.Module):
    """Pads B-scans to the multiple that a network needs, as `BScanInferer` does, and crops the result."""

    def __init__(self, network: nn.Module, multiple: int) -> None:
        super().__init__()
        self.network, self.multiple = network, multiple

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        width, depth = image.size(2), image.size(3)
        image = F.pad(image, (0, -depth % self.multiple))
        image = F.pad(image, (0, 0, 0, -width % self.multiple), mode="replicate")
        return self.network(image)[:, :, :width, :depth]


def write_portable_networks(predictor: Predictor, bundle: Path) -> None:
    """Add the predictor's network to a bundle in both formats, with a page on how to call it."""
    network = AnySize(folded(predictor.network), predictor.inferer.multiple).eval()
    metadata = read_config(bundle, "metadata")
    channels = metadata["network_data_format"]["outputs"]["pred"]["channel_def"]
    properties = {
        "model": predictor.model_hash,
        "channels": json.dumps(channels),
        "spacing_mm": json.dumps(predictor.model_spacing),
        "intended_use": metadata["intended_use"],
    }
    _write_torchscript(network, bundle, metadata)
    _write_onnx(network, bundle / ONNX, properties)
    lateral_mm, axial_mm = predictor.model_spacing
    guide = GUIDE_TEXT.format(
        opset=OPSET,
        count=len(channels),
        channels=", ".join(f"{index} `{name}`" for index, name in channels.items()),
        lateral_mm=lateral_mm,
        axial_mm=axial_mm,
        intended_use=metadata["intended_use"],
    )
    (bundle / GUIDE).parent.mkdir(exist_ok=True)
    (bundle / GUIDE).write_text(guide, "utf-8")


def _write_torchscript(network: nn.Module, bundle: Path, metadata: dict[str, Any]) -> None:
    """With the metadata and the inference config inside, where `monai.bundle ckpt_export` puts them."""
    try:
        scripted = torch.jit.script(network)
    except (RuntimeError, torch.jit.frontend.FrontendError) as error:
        raise InputError(f"TorchScript cannot compile this network_def: {error}") from error
    inference = read_config(bundle, "inference")
    if "retina_bundle" in inference:  # the file lies in no bundle, so it has none beside it
        inference["retina_bundle"] = "retina"
    config, saved = {"inference.json": json.dumps(inference).encode()}, io.BytesIO()
    save_net_with_metadata(scripted, saved, include_config_vals=False, meta_values=metadata, more_extra_files=config)
    with ZipFile(saved) as archive, ZipFile(bundle / TORCHSCRIPT, "w") as cleaned:
        for name in archive.namelist():
            # The debug records hold this machine's paths. MONAI Deploy looks in the folder that has the file's name.
            if not name.endswith(".debug_pkl"):
                cleaned.writestr(f"{TORCHSCRIPT.stem}/{name.partition('/')[2]}", archive.read(name))


def _write_onnx(network: nn.Module, path: Path, properties: dict[str, str]) -> None:
    import onnx

    axes = {0: "batch", 2: "lateral", 3: "axial"}
    # The tracing exporter warns of its successor, which takes ten times as long and needs onnxscript.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.zeros(1, 1, 100, 100),),
            path,
            input_names=["image"],
            output_names=["pred"],
            dynamic_axes={"image": axes, "pred": axes},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, properties)
    onnx.save(model, path)
