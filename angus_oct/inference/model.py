"""A model as its config defines it: from a scan to its named outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from monai.data import MetaTensor
from monai.transforms import Compose

from angus_oct.inference.inferers import BScanInferer
from angus_oct.io import ScanSource
from angus_oct.runtime.errors import plain_errors

Scan = torch.Tensor | ScanSource | str | Path


@dataclass(kw_only=True, eq=False, repr=False)
class Model:
    """Runs a config's preprocessing, inferer and postprocessing.

    Attributes:
        classes: the label of each class, by name.
        outputs: the name and dtype of each channel of a prediction.
        other_models: those that the postprocessing consults.
    """

    device: torch.device
    network: torch.nn.Module
    preprocessing: Compose
    inferer: BScanInferer
    postprocessing: Compose
    classes: dict[str, int]
    outputs: dict[str, str]
    model_spacing: list[float]
    other_models: Sequence["Model"]
    model_hash: str

    def __post_init__(self) -> None:
        self.device = torch.device(self.device)
        self.network.eval()

    def __call__(self, scan: Scan) -> MetaTensor:
        """The prediction (channel, lateral, axial, B-scan) on the scan's own grid, on the CPU."""
        return self.predict(self.preprocess(scan))

    def named_outputs(self, scan: Scan) -> dict[str, Any]:
        """Each channel of the prediction, and all that the postprocessing adds, such as the retina, by name."""
        return self.outputs_of(self.preprocess(scan))

    def outputs_of(self, image: MetaTensor) -> dict[str, Any]:
        """The same for a preprocessed scan."""
        found = self._postprocessed(image)
        return named_channels(found.pop("pred"), self.outputs) | found

    def preprocess(self, scan: Scan) -> MetaTensor:
        """The scan as the network sees it."""
        with plain_errors():
            return self.preprocessing({"image": scan})["image"]

    def predict(self, image: MetaTensor) -> MetaTensor:
        """From a preprocessed scan to the prediction on the grid that it came on."""
        return self._postprocessed(image)["pred"]

    def infer(self, image: torch.Tensor) -> torch.Tensor:
        """What the inferer gives, on the preprocessed scan's own grid and device."""
        return self.inferer(image.as_subclass(torch.Tensor)[None], self.network)[0]

    def _postprocessed(self, image: MetaTensor) -> dict[str, Any]:
        with plain_errors():
            found = self.postprocessing({"image": image, "pred": self.infer(image)})
        return {key: value.cpu() if torch.is_tensor(value) else value for key, value in found.items() if key != "image"}


def named_channels(prediction: torch.Tensor, outputs: Mapping[str, str]) -> dict[str, torch.Tensor]:
    """The first channels as (1, lateral, axial, B-scan) each, under the names and in the dtypes of `outputs`."""
    channels = zip(outputs.items(), prediction.as_subclass(torch.Tensor).split(1), strict=False)
    return {name: channel.to(getattr(torch, dtype)) for (name, dtype), channel in channels}
