"""How well the features tell lesions apart: a linear L2-SVM on balanced classes, with folds by patient."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from angus_oct.anomaly.band import find_bands
from angus_oct.anomaly.dcae.detector import DCAE
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.errors import InputError
from angus_oct.io.files import write_whole
from angus_oct.runtime.errors import plain_errors
from angus_oct.training.batches import bscans_of
from angus_transforms import shift_columns

FORMAT_VERSION = 1
OTHER = "other"


def probe_features(
    features: np.ndarray, labels: np.ndarray, patients: np.ndarray, *, classes: Sequence[str], folds: int = 5
) -> dict[str, Any]:
    """The accuracy for each class and over all, for samples whose `labels` index `classes`."""
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    for label, name in enumerate(classes):
        if len(set(patients[labels == label])) < 2:
            raise InputError(f"the probe needs '{name}' in the retinas of at least two patients")
    splits = list(StratifiedGroupKFold(min(folds, len(set(patients)))).split(features, labels, patients))
    svm = make_pipeline(StandardScaler(), LinearSVC(C=0.01, dual=False, class_weight="balanced"))
    right = cross_val_predict(svm, features, labels, cv=splits) == labels
    return {
        "accuracy": float(right.mean()),
        "sd_over_folds": float(np.std([right[test].mean() for _, test in splits if len(test)])),
        "classes": {name: float(right[labels == label].mean()) for label, name in enumerate(classes)},
        "samples": len(labels),
        "folds": len(splits),
    }


def run_probe(
    network: DCAE, dataset: Any, *, classes: Sequence[str], samples: int, folds: int, output_dir: str | Path
) -> dict[str, Any]:
    """Probe on about `samples` superpixels of a preprocessed, labelled dataset, and write `probe.json`.

    A superpixel has the label of its centre. The retina outside the lesions is a class of its own.
    """
    names, random = [OTHER, *classes], np.random.default_rng(0)
    per_class = samples // len(names)
    found: dict[int, list[tuple[np.ndarray, str]]] = defaultdict(list)
    with plain_errors():
        for item in dataset:
            features, labels = _labelled_features(network.eval(), item)
            for label in np.unique(labels[labels != NOT_GRADED]):
                # Four times a scan's even share: enough for a class that few scans have, and memory stays bounded.
                rows = random.permutation(np.flatnonzero(labels == label))[: 4 * per_class // len(dataset) + 1]
                found[label] += [(row, item["patient"]) for row in features[rows]]
    count = min(per_class, *(len(found[label]) or per_class for label in range(len(names))))
    chosen = [(*rows[i], label) for label, rows in found.items() for i in random.permutation(len(rows))[:count]]
    features, patients, labels = map(np.array, zip(*chosen, strict=True))
    result = {"format_version": FORMAT_VERSION} | probe_features(features, labels, patients, classes=names, folds=folds)
    write_whole(Path(output_dir, "probe.json"), json.dumps(result, indent=2) + "\n")
    return result


def _labelled_features(network: DCAE, item: dict) -> tuple[np.ndarray, np.ndarray]:
    device = network.svm.origin.device
    bscans, masks = (bscans_of(item[key]).to(device) for key in ("image", "label"))
    features, labels = [torch.empty(0, len(network.svm.origin))], [torch.empty(0, dtype=torch.uint8)]
    for index, band in find_bands(network.retina, bscans):
        superpixels = network.describe(band)
        flat = shift_columns(masks[index, 0], band.shifts)[:, -band.retina.shape[-1] :]
        features.append(superpixels.features.cpu())
        labels.append(flat[superpixels.centres.unbind(1)].byte().cpu())
    return torch.cat(features).numpy(), torch.cat(labels).numpy()
