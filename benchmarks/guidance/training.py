"""One small training from scratch, with the network, loss, optimiser and augmentation of `angus`' `train.json`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from monai.data import Dataset
from skimage.morphology import isotropic_dilation
from torch import nn
from torch.nn import functional as F

from angus_oct import BScanBatches, BScanInferer, find_bundle
from angus_oct.metrics.scores import Scores, score_scan
from angus_oct.pipeline.bundles import open_workflow
from angus_oct.training.schedule import DECAYS, POINTS
from angus_transforms import merge_anomaly
from benchmarks.guidance.scans import SHRINK, TARGETS, Scan, Scans, shrunk

RADIUS = 10  # pixels of the control's rim, at the models' resolution
SMALL: dict[str, Any] = {
    "backbones#unet#channels": [16, 16, 32, 32],
    "crop": [96, 80],
    "learning_rate": 1e-2,
    "augmentation#blur": 0.4,
}
MULTIPLE = 16
PARTS = (
    "network",
    "loss",
    "optimizer",
    "augmentation",
    "train#inferer",
    "device",
    "crop",
    "batch_size",
    "lesion_share",
)


@dataclass(frozen=True, kw_only=True)
class Arm:
    """What is trained for each seed and fold.

    Attributes:
        guide: "baseline", or the source of the extra class: "anomaly", "dilation" or "ideal".
        share: of the training patients.
        settings: further ids of `train.json`.
    """

    target: str
    guide: str
    steps: int
    share: float = 1.0
    simulated: bool = False
    settings: tuple[tuple[str, Any], ...] = ()

    def scores(self, scans: Scans, role: str, *, seed: int, fold: int, folds: int) -> Scores:
        """On the "validate" or "test" patients. The training runs unless its scores are stored."""
        traits = [
            self.target,
            self.guide,
            f"steps{self.steps}",
            f"share{self.share:g}",
            *["simulated"] * self.simulated,
        ]
        traits += [f"{key}={json.dumps(value)}" for key, value in self.settings]
        path = Path(scans.output, "scores", "_".join(traits), f"seed{seed}_fold{fold + 1}of{folds}_{role}.json")
        if not path.exists():
            if self.simulated:
                split = scans.simulated_split(fold=fold, folds=folds)
            else:
                split = scans.real_split(self.target, fold=fold, folds=folds, seed=seed, share=self.share)
            network = self._train(split["train"], seed=100 * seed + fold)
            for name in ("validate", "test"):
                if split[name]:
                    self._score(network, split[name]).save(path.with_name(path.name.replace(role, name)))
        return Scores.load(path)

    def _train(self, scans: Sequence[Scan], *, seed: int) -> nn.Module:
        settings = {"classes": [self.target], "baseline": self.guide == "baseline", "from_scratch": True, "seed": seed}
        with open_workflow(find_bundle("angus"), ["train"], SMALL | settings | dict(self.settings)) as workflow:
            parts = [workflow.parser.get_parsed_content(name) for name in PARTS]
        network, loss, optimizer, augment, inferer, device, crop, batch_size, lesion_share = parts
        batches = BScanBatches(
            Dataset([self._item(scan) for scan in scans]),
            batch_size=batch_size,
            crop=crop,
            device=device,
            seed=seed,
            augment=augment,
            lesion_classes=1,
            lesion_share=lesion_share,
        )
        rate = DECAYS["cosine"](optimizer)
        for step, batch in zip(range(self.steps), batches, strict=False):
            loss(inferer(batch["image"], network), batch["label"]).backward()
            optimizer.step()
            optimizer.zero_grad()
            rate.last_epoch = POINTS * (step + 1) // self.steps - 1
            rate.step()
        return network

    def _item(self, scan: Scan) -> Mapping[str, torch.Tensor]:
        label = (shrunk(scan["outlines"] == TARGETS[self.target], scan["image"].shape) >= 0.5).byte()
        if self.guide == "dilation" and label.any():
            label = merge_anomaly(label, torch.from_numpy(isotropic_dilation(label.numpy(), RADIUS / SHRINK)), 1)
        elif self.guide in ("anomaly", "ideal"):
            label = merge_anomaly(label, scan[self.guide], 1)
        return {"image": scan["image"][None, :, :, None], "label": label[None, :, :, None]}

    def _score(self, network: nn.Module, scans: Sequence[Scan]) -> Scores:
        """The last weights' labels on each scan's own grid, without postprocessing."""
        inferer, device = BScanInferer(multiple=MULTIPLE, band=False), next(network.parameters()).device
        scores = []
        for scan in scans:
            logits = inferer(scan["image"][None, None, :, :, None].to(device), network)[..., 0].cpu()
            lead = logits[:, 1:2] - torch.maximum(
                logits[:, :1], logits[:, -1:] if logits.shape[1] > 2 else logits[:, :1]
            )
            found = F.interpolate(lead, scan["outlines"].shape, mode="bilinear")[0, 0] > 0
            maps = (found.byte().numpy()[..., None], scan["outlines"].numpy()[..., None])
            classes = {self.target: ([1], TARGETS[self.target])}
            scores.append(score_scan(*maps, classes=classes, scan=scan["name"], patient=scan["patient"]))
        return Scores.join(scores)
