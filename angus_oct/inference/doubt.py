"""How likely a scan's labels are wrong, from the segmenter's own doubt and from its disagreement with the layers."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.transforms import MapTransform
from torch import nn
from torch.nn import functional as F

from angus_oct.inference.predictions import most_likely, own_logits
from angus_oct.quantify.classes import class_styles

COLUMN_STEP, ROW_STEP = 4, 2  # a sample of the pixels is enough for their sums
CERTAINLY_WRONG = 255
HARMLESS_PIXELS = 100  # a B-scan, so that a doubtful speck in a healthy eye counts for little
SMALL_PIXELS = 400  # in the average B-scan that has a lesion
WORTH_SAYING = 0.3  # of a class's Dice, or of the pixels that are at fault


def predict_labels_and_doubt(network: nn.Module, bscans: torch.Tensor, *, classes: Mapping[str, int]) -> torch.Tensor:
    """Two uint8 channels: the most likely class and, at a sample of the pixels, the odds of another kind of lesion."""
    logits = own_logits(network, bscans)
    labels, kinds = most_likely(logits, like=bscans), torch.tensor(_kinds(classes))
    doubt = torch.zeros_like(labels)
    odds = F.interpolate(logits.float(), _sample(doubt).shape[2:]).contiguous().softmax(1)
    by_kind = odds.new_zeros(odds.shape).index_add_(1, kinds.to(odds.device, non_blocking=True), odds)
    _sample(doubt).copy_((1 - by_kind.amax(1, keepdim=True)).mul_(CERTAINLY_WRONG).round_().short())
    return torch.cat([labels, doubt], 1)


class RateLabelsd(MapTransform):
    """Adds `review_score`, from 0 to 1, and `review_reasons`. It uses up the keys `doubt` and `unfitted`.

    The score is one minus the Dice that the lesions can expect, if the network's probabilities are right and every
    pixel is wrong that was taken from `unfitted`, its own labels.

    Args:
        classes: the label of each class, by name.
    """

    def __init__(self, *, classes: Mapping[str, int]) -> None:
        super().__init__("pred")
        self.styles, self.kinds = class_styles(classes), np.array(_kinds(classes), np.uint8)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        item = dict(data)
        labels, unfitted, doubt = (
            _sample(volume.as_subclass(torch.Tensor)[0].permute(2, 0, 1)).cpu().contiguous().numpy()
            for volume in (item["pred"], item.pop("unfitted"), item.pop("doubt"))
        )
        judged = np.nonzero(labels | unfitted | doubt)
        kinds, doubt = self.kinds[labels[judged]], doubt[judged] / CERTAINLY_WRONG
        dropped = (kinds == 0) & (self.kinds[unfitted[judged]] > 0)
        weights = (np.ones_like(doubt), np.where(dropped, 1, doubt))
        pixels, wrong = (COLUMN_STEP * ROW_STEP * np.bincount(kinds, each, len(self.kinds)) for each in weights)
        faults, right = wrong.sum(), (pixels - wrong)[1:].sum()
        score = faults / (faults + 2 * right + HARMLESS_PIXELS * len(labels))

        reasons = [
            f"The model is unsure of {wrong[style.label] / pixels[style.label]:.0%} of its {style.title.lower()}."
            for style in self.styles
            if wrong[style.label] > max(WORTH_SAYING / 2 * pixels[style.label], HARMLESS_PIXELS / 2)
        ]
        removed = COLUMN_STEP * ROW_STEP * dropped.sum()
        if removed > max(WORTH_SAYING * faults, HARMLESS_PIXELS):
            reasons.append("Part of what the model found was removed, as it contradicts the retina's layers.")
        if wrong[0] - removed > WORTH_SAYING * (pixels[1:].sum() + HARMLESS_PIXELS * len(labels)):
            reasons.append("The model may have missed a lesion: it doubts much of what it left unmarked.")
        if 0 < pixels[1:].sum() < SMALL_PIXELS * len(np.unique(judged[0][kinds > 0])) and score > WORTH_SAYING:
            reasons.append("The lesions are small, so a few pixels change them much.")
        return item | {"review_score": round(float(score), 3), "review_reasons": reasons}


def _sample(pixels: torch.Tensor) -> torch.Tensor:
    return pixels[..., ::COLUMN_STEP, ::ROW_STEP]


def _kinds(classes: Mapping[str, int]) -> list[int]:
    """The label that each one counts as. Foci and anomaly have no true outline, and width tells drusen from PED."""
    kinds = [0] * (max(classes.values()) + 1)
    for style in class_styles(classes):
        label = classes.get("ped", style.label) if style.name == "drusen" else style.label
        kinds[style.label] = 0 if style.incidental else label
    return kinds
