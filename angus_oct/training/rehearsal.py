"""Simulated B-scans that keep a fine-tuning from forgetting, and that show whether it has."""

from collections.abc import Callable
from functools import cache

import torch
from torch import nn

from angus_oct.datasets.class_names import ANOMALY, NO_LESIONS
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.simulate import LESION_NAMES, simulate_bscans
from angus_oct.training.batches import Pair, bscans_of
from angus_oct.training.start import Start
from angus_transforms import rescale_bscans

Inferer = Callable[[torch.Tensor, nn.Module], torch.Tensor]

REHEARSED_BSCANS, STAND_IN_BSCANS, STAND_IN_SEED = 16, 32, 7
UNDER_THE_RPE = {"ped", "drusen"}


class Rehearsal:
    """Gives B-scans for a seed, labelled by the starting model, so that any class of its own is rehearsed as it was.

    Args:
        inferer: gives the labels of a volume.
    """

    def __init__(self, start: Start, inferer: Inferer) -> None:
        self.start, self.inferer = start, inferer

    def __call__(self, seed: int) -> Pair:
        images, true = _labelled(self.start, *_simulate(REHEARSED_BSCANS, seed, _device(self.start)))
        labels = label_bscans(images, self.start.network, self.inferer)
        unknown = true == NOT_GRADED
        if self.start.new and ANOMALY in self.start.rows:
            unknown |= labels == list(self.start.rows).index(ANOMALY)
        return images, labels.masked_fill(unknown, NOT_GRADED)


def stand_in(start: Start) -> Pair:
    """The same B-scans for every training, with the simulator's own labels of the classes that the start knows."""
    return _labelled(start, *_fixed_set(_device(start)))


def label_bscans(images: torch.Tensor, network: nn.Module, inferer: Inferer) -> torch.Tensor:
    return bscans_of(inferer(images.permute(1, 2, 3, 0)[None], network)[0, :1])


def _labelled(start: Start, images: torch.Tensor, lesions: torch.Tensor) -> Pair:
    """A lesion that is none of the classes is not graded if the user's graders may count it as one."""
    known = [(label, name) for label, name in enumerate(start.rows) if name not in (*NO_LESIONS, *start.new)]
    labels = {row: label for label, name in known for row in start.rows[name]}
    doubtful = LESION_NAMES if start.new else UNDER_THE_RPE if labels.keys() & UNDER_THE_RPE else ()
    table = [0, *(labels.get(name, NOT_GRADED * (name in doubtful)) for name in LESION_NAMES)]
    return images, lesions.new_tensor(table)[lesions.int()]


def _simulate(count: int, seed: int, device: torch.device) -> Pair:
    simulated = simulate_bscans(count, seed=seed, device=device)
    return rescale_bscans(simulated.image), simulated.lesions


@cache
def _fixed_set(device: torch.device) -> Pair:
    return _simulate(STAND_IN_BSCANS, STAND_IN_SEED, device)


def _device(start: Start) -> torch.device:
    return next(start.network.parameters()).device
