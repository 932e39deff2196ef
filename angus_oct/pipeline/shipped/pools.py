"""Writes the pools that the shipped models learn from: simulated B-scans, and real ones with what is known of them."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from angus_oct.inference.inferers import BScanInferer
from angus_oct.inference.model import Model
from angus_oct.networks.retina import best_cut
from angus_oct.pipeline.shipped.kermany import SRF, KermanyScan
from angus_oct.pipeline.shipped.layer_targets import layer_sets
from angus_oct.pipeline.shipped.lesion_targets import BIT, NO_LESION, lesion_sets, with_map
from angus_oct.simulate import LESION_NAMES, simulate_bscans
from angus_oct.simulate.bscans import rescan
from angus_oct.training.class_sets import as_sets
from angus_transforms import rescale_bscans

BSCANS_AT_ONCE, BSCANS_IN_A_FILE = 8, 200


def write_simulated_pool(folder: Path, *, files: int, maps: Model) -> None:
    """Exact lesions and layers, and the anomaly class from `maps`. Files that are there are kept."""
    set_of = torch.tensor([NO_LESION, *(BIT.get(name, NO_LESION) for name in LESION_NAMES)], device=maps.device).short()

    def simulated(seed: int) -> dict[str, Tensor]:
        eyes = simulate_bscans(BSCANS_AT_ONCE, seed=seed, device=maps.device)
        images = rescale_bscans(eyes.image)
        labels = set_of[eyes.lesions.int()]
        labels[1::2] = with_map(labels[1::2], _marked(images[1::2], maps))
        centres = torch.arange(images.shape[-1], device=maps.device) + 0.5
        layers = torch.where(centres >= eyes.surfaces[:, -1:, :, None], eyes.surfaces.shape[1], eyes.layers)
        return {"image": _bytes(images), "labels": labels.cpu(), "layers": as_sets(layers).cpu()}

    for number in range(files):
        if not (folder / f"{number}.pt").exists():
            first = 1_000_000 + 1000 * number
            seeds = range(first, first + BSCANS_IN_A_FILE // BSCANS_AT_ONCE)
            _save(folder / f"{number}.pt", [simulated(seed) for seed in seeds])


def write_real_pools(
    folder: Path, scans: Iterable[KermanyScan], *, maps: Model, retina: Model | None, segmenter: Model | None
) -> None:
    """Write the pools "normal", "diseased", "outlined" and "complete", model-labelled as far as there are models.

    The last two hold the outlined scans: with what the segmenter finds beside the outlines left open, and without.
    A third of each pool is rescanned with other vendors' speckle, as all real scans are a Spectralis's.
    """
    pools: dict[str, list[dict[str, Tensor]]] = defaultdict(list)
    find_layers, find_lesions = (_Probabilities(model) for model in (retina, segmenter))
    for scan in scans:
        image, outlines, healthy = scan.image(), scan.outlines(), scan.diagnosis == "NORMAL"
        pool = "outlined" if outlines is not None else "normal" if healthy else "diseased"
        probabilities = find_layers(image)
        item = {"image": _bytes(image), "layers": layer_sets(image, probabilities, healthy=healthy, outlines=outlines)}
        if probabilities is None:
            pools[pool].append(item)
            continue
        surfaces = best_cut(probabilities.cumsum(0)[:-1])
        anomaly = _marked(image[None, None], maps)[0, 0]
        known: dict[str, Any] = {
            "layers": (torch.arange(image.shape[1]) + 0.5 >= surfaces[..., None]).sum(0),
            "probabilities": None if healthy else find_lesions(image),
            "outlines": outlines,
        }
        for name in [pool] if outlines is None else [pool, "complete"]:
            labels = lesion_sets(image, scan.diagnosis, complete=name == "complete", **known)
            for _ in range(_visits(scan, outlines)):
                speckled = _bytes(rescan(image[None, None], seed=len(pools[name])))
                pools[name] += [
                    item | {"labels": with_map(labels, anomaly)},
                    item | {"labels": labels},
                    item | {"labels": labels, "image": speckled[0, 0]},
                ]
    for name, items in pools.items():
        _save(folder / name / "0.pt", [{key: pixels[None, None] for key, pixels in item.items()} for item in items])


def _marked(images: Tensor, maps: Model) -> Tensor:
    return maps.infer(images.permute(1, 2, 3, 0).to(maps.device))[:1].permute(3, 0, 1, 2).to(images.device) > 0


def _visits(scan: KermanyScan, outlines: Tensor | None) -> int:
    """Over half of the outlined scans show only drusen, and few show SRF."""
    return 1 if outlines is None else 4 if (outlines == SRF).any() else 1 if scan.diagnosis == "DRUSEN" else 2


class _Probabilities:
    """A model's (class, lateral, axial) probabilities for a B-scan and its mirror image, or None without a model."""

    def __init__(self, model: Model | None) -> None:
        self.model, self.inferer = model, BScanInferer(predict=_mirrored, multiple=64, band=False, precision="fast")

    def __call__(self, image: Tensor) -> Tensor | None:
        if self.model is None:
            return None
        return self.inferer(image[None, None, :, :, None].to(self.model.device), self.model.network)[0, ..., 0].cpu()


def _mirrored(network: nn.Module, bscans: Tensor) -> Tensor:
    return (network(bscans).softmax(1) + network(bscans.flip(2)).softmax(1).flip(2)) / 2


def _bytes(images: Tensor) -> Tensor:
    return (images * 255).round().byte().cpu()


def _save(path: Path, items: list[dict[str, Tensor]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(items, path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)
