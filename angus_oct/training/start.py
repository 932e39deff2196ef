"""The weights that a training starts from, and how their classes become the ones that it learns."""

import copy
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from angus_oct.datasets.class_names import ANOMALY, BACKGROUND, NO_LESIONS, meaning
from angus_oct.datasets.classes import parse_classes
from angus_oct.errors import InputError
from angus_oct.inference.folding import channels_last
from angus_oct.inference.weights import read_weights
from angus_oct.metrics.lesion_metrics import FLUID
from angus_oct.runtime.bundle_files import read_config

HEAD = "head."
NEW_ROW_HANDICAP = 1.0  # off its logit, so that a new class changes no answer before it is learned

Rows = Mapping[str, Sequence[str]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Start:
    """What a fine-tuning must not end below.

    Attributes:
        network: a copy with the starting weights.
        rows: see `head_rows`.
        new: the lesion classes that those weights do not know.
    """

    network: nn.Module
    rows: Rows
    new: list[str]


def head_rows(bundle_root: str | None, classes: str | Sequence[str], labels: Mapping[str, int]) -> dict[str, list[str]]:
    """For the background and each label, the rows of the starting model's last layer that it takes over, by name.

    A class takes the one of its own name, or those that it joins: `fluid` takes `irf` and `srf`. The lesions that
    are left over become `anomaly`, which is what is abnormal and none of the classes.
    """
    chosen = parse_classes(classes)
    owners = dict.fromkeys(FLUID, "fluid") if "fluid" in chosen else {}
    owners |= {meaning(name): name for name in (BACKGROUND, *labels)}
    owners |= {meaning(term): name for name, terms in chosen.items() for term in terms}
    rows: dict[str, list[str]] = {name: [] for name in (BACKGROUND, *labels)}
    for name, own in _trained_rows(bundle_root).items() if bundle_root else ():
        for row in own:
            rows[owners.get(meaning(row)) or owners.get(meaning(name)) or owners.get(ANOMALY, BACKGROUND)].append(row)
    return {name: own or [name] for name, own in rows.items()}


def warm_start(
    network: nn.Module, bundle_root: str | None, labels: Mapping[str, int] | None = None, rows: Rows | None = None
) -> nn.Module:
    """Start from a bundle's weights if they are this network's, and say which way it went.

    With `labels`, or the `rows` of a joined head, the last layer carries over by name. A new class starts as `anomaly`.
    """
    fresh = network.state_dict()
    trained = read_weights(bundle_root) if bundle_root else {}
    if bundle_root and labels and _shapes(trained, but=HEAD) == _shapes(fresh, but=HEAD):
        before = _flat(_trained_rows(bundle_root))
        keys = [key for key in fresh if key.startswith(HEAD)]
        for key in keys:
            names = _flat(rows) if rows and len(_flat(rows)) == len(fresh[key]) else [BACKGROUND, *labels]
            known = dict(zip(before, trained[key], strict=True))
            new = known.get(ANOMALY, known[BACKGROUND]) - NEW_ROW_HANDICAP * key.endswith("bias")
            trained[key] = torch.stack([known.get(name, new) for name in names])

    if _shapes(trained) == _shapes(fresh):
        network.load_state_dict(trained)
        logger.info("Starting from the weights in %s", bundle_root)
    else:
        logger.info("Training from scratch%s", ", as the bundle's weights are another network's" if trained else "")
    return channels_last(network)


def find_start(network: nn.Module, bundle_root: str | None, rows: Rows, *, own_root: str) -> Start | None:
    """The start of a network that holds the bundle's weights. Only the training's own bundle may fail to fit."""
    if bundle_root is None:
        return None
    held, trained = network.state_dict(), read_weights(bundle_root)
    if not all(key in held and held[key].cpu().equal(trained[key]) for key in trained if not key.startswith(HEAD)):
        if Path(bundle_root).resolve().is_relative_to(Path(own_root).resolve()):
            return None
        raise InputError(
            f"the weights in {bundle_root} are another network's; give the backbone and preset of that run"
        )
    known = _flat(_trained_rows(bundle_root))
    for name in rows.keys() & NO_LESIONS:
        if others := [row for row in rows[name] if row not in NO_LESIONS]:
            logger.info("What that model calls %s becomes %s", ", ".join(others), name)
    new = [name for name, own in rows.items() if own[0] not in known and name not in NO_LESIONS]
    return Start(network=copy.deepcopy(network).eval(), rows=rows, new=new)


def _trained_rows(bundle_root: str) -> Rows:
    """A network of the user's own has a row for each label, whatever its config offered it."""
    weights, config = read_weights(bundle_root), read_config(bundle_root, "inference")
    rows = config.get("head_rows", {})
    if rows and len(_flat(rows)) == len(weights.get(f"{HEAD}weight", ())):
        return rows
    return {name: [name] for name in (BACKGROUND, *config["labels"])}


def _flat(rows: Rows) -> list[str]:
    return [row for own in rows.values() for row in own]


def _shapes(weights: Mapping[str, torch.Tensor], but: str | tuple = ()) -> dict[str, torch.Size]:
    return {key: tensor.shape for key, tensor in weights.items() if not key.startswith(but)}
