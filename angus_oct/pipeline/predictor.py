"""The Python API for inference."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from angus_oct.inference.model import Model
from angus_oct.pipeline.bundles import bundle_name, find_bundle, inference_part


class Predictor(Model):
    """Parses a bundle's `inference.json` once, and runs its model on any number of scans.

    Args:
        bundle: the name of a shipped bundle, a bundle's folder, or a run.
        overrides: config ids and their values, as `monai.bundle run` takes them.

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
        super().__init__(**vars(inference_part(self.bundle, "model", {"device": device, **(overrides or {})})))
