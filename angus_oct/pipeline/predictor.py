"""The Python API for inference."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from monai.data import MetaTensor
from monai.transforms import Compose

from angus_oct.io import ScanSource
from angus_oct.pipeline.bundles import bundle_name, find_bundle, open_workflow
from angus_oct.runtime.errors import plain_errors


class Predictor:
    """Parses a bundle's `inference.json` once, and runs it on any number of scans.

    Args:
        bundle: the name of a shipped bundle, or a bundle's folder.
        overrides: config ids and their values, as `monai.bundle run` takes them.

    Attributes:
        classes: the label of each class, by name.
        outputs: the name and dtype of each channel of a prediction.

    Example:
        >>> labels = Predictor("angus")("export/scan.vol")  # doctest: +SKIP
    """

    def __init__(
        self,
        bundle: str | Path = "angus",
        *,
        device: str | torch.device | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        is_name = isinstance(bundle, str) and bundle.isidentifier() and not bundle_name(Path(bundle))
        self.bundle = find_bundle(str(bundle)) if is_name else Path(bundle)
        if not bundle_name(self.bundle):
            self.bundle = find_bundle("angus", self.bundle)
        with open_workflow(self.bundle, ["inference"], {"device": device, **(overrides or {})}) as workflow:
            part = workflow.parser.get_parsed_content
            self.device = torch.device(part("device"))
            self.network: torch.nn.Module = part("network").eval()
            self.preprocessing: Compose = part("preprocessing")
            self.inferer = part("inferer")
            self.postprocessing: Compose = part("postprocessing")
            self.classes: dict[str, int] = part("labels")
            self.outputs: dict[str, str] = part("outputs")
            self.model_spacing: list[float] = part("model_spacing")
            self.model_hash: str = part("model_hash")
            self.preprocessing_key = repr(
                [workflow.parser[key] for key in ("preprocessing", "model_spacing", "spacing")]
            )

    def __call__(self, scan: MetaTensor | ScanSource | str | Path) -> MetaTensor:
        """The prediction (channel, lateral, axial, B-scan) on the scan's own grid, on the CPU."""
        return self.predict(self.preprocess(scan))

    def preprocess(self, scan: MetaTensor | ScanSource | str | Path) -> MetaTensor:
        """The scan as the network sees it. Predictors with the same `preprocessing_key` can share it."""
        with plain_errors():
            return self.preprocessing({"image": scan})["image"]

    def predict(self, image: MetaTensor) -> MetaTensor:
        """From a preprocessed scan to the prediction on the grid that it came on."""
        with plain_errors():
            return self.postprocessing({"image": image, "pred": self.infer(image)})["pred"].cpu()

    def infer(self, image: torch.Tensor) -> torch.Tensor:
        """The prediction on the preprocessed scan's own grid and device."""
        return self.inferer(image.as_subclass(torch.Tensor)[None], self.network)[0]
