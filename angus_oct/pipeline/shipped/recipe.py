"""The rounds of the shipped models' training. In each, the models so far label the real scans, and then learn anew."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from angus_oct.inference.weights import read_weights
from angus_oct.networks import LayerFinder
from angus_oct.pipeline.bundles import find_bundle, given, train_bundle
from angus_oct.pipeline.predictor import Predictor
from angus_oct.pipeline.shipped.anomaly_stages import train_shipped_maps
from angus_oct.pipeline.shipped.dcae_stage import train_shipped_dcae
from angus_oct.pipeline.shipped.kermany import kermany_scans
from angus_oct.pipeline.shipped.lesion_targets import CLASSES
from angus_oct.pipeline.shipped.pools import write_real_pools, write_simulated_pool
from angus_oct.training.bundle_writer import save_weights

SIMULATED_FILES = 24
IRF_ODDS = 2.5  # the outlines leave faint cysts out, and teach the segmenter to do so too


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One network's training: its steps, its peak learning rate, and each pool's share of the crops."""

    steps: int
    learning_rate: float
    shares: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Round:
    retina: Stage | None = None
    angus: Stage | None = None
    splits: tuple[str, ...] = ("train",)


LAYER_SHARES = {"simulated": 3, "normal": 0.6, "outlined": 1.4, "diseased": 1}
LESION_SHARES = {"simulated": 4.8, "normal": 0.6, "complete": 2, "outlined": 1.3, "diseased": 1.3}
ROUNDS = (
    Round(retina=Stage(steps=3000, learning_rate=2e-3, shares={"simulated": 4, "normal": 1, "outlined": 1})),
    Round(
        retina=Stage(steps=3500, learning_rate=1e-3, shares=LAYER_SHARES),
        angus=Stage(steps=9000, learning_rate=1e-3, shares=LESION_SHARES | {"complete": 3, "outlined": 0.7}),
    ),
    Round(angus=Stage(steps=9000, learning_rate=1e-3, shares=LESION_SHARES)),
    Round(
        retina=Stage(steps=6000, learning_rate=1e-3, shares=LAYER_SHARES),
        angus=Stage(steps=11000, learning_rate=1e-3, shares=LESION_SHARES),
        splits=("train", "validate"),
    ),
)


def train_shipped(
    data: str, split: str, run: str, *, start: str | None = None, scale: float = 1.0, device: str | None = None
) -> Path:
    """Train WeakAnD into `run/anomaly`, the DCAE into `run/dcae`, and `retina` and `angus` into `run/final`.

    The last is returned. A rerun continues.

    Args:
        data: holds `kermany` and `kermany-lesions`.
        split: the CSV of the patients that are set aside.
        start: the run whose models to start from; by default the shipped ones.
        scale: multiplies the steps and the simulated scans.
    """
    bundles = {name: find_bundle(name, start) for name in ("retina", "angus")}
    scans = kermany_scans(Path(data), Path(split), ["train"])
    maps = Predictor(train_shipped_maps(scans, Path(run, "anomaly"), scale=scale, device=device), device=device)
    simulated = Path(run, "simulated").resolve()
    write_simulated_pool(simulated, files=max(1, round(SIMULATED_FILES * scale)), maps=maps)

    for number, this in enumerate(ROUNDS, 1):
        folder = Path(run, f"round-{number}").resolve()
        retina, segmenter = (Predictor(bundle, device=device) for bundle in bundles.values())
        has_layers = isinstance(retina.network, LayerFinder)
        if not (folder / "labelled").exists():
            write_real_pools(
                folder / "labelling",
                kermany_scans(Path(data), Path(split), this.splits),
                maps=maps,
                retina=retina if has_layers else None,
                segmenter=segmenter if list(segmenter.classes)[:-1] == list(CLASSES) else None,
            )
            (folder / "labelling").rename(folder / "labelled")
        if not has_layers:
            bundles["retina"] = _layer_finder_from(bundles["angus"], folder / "start")
        for name, stage in given({"retina": this.retina, "angus": this.angus}).items():
            pools = {pool: simulated if pool == "simulated" else folder / "labelled" / pool for pool in stage.shares}
            settings: dict[str, Any] = {
                "pools": [[pools[pool], share] for pool, share in stage.shares.items()],
                "start_from": bundles[name],
                "steps": max(1, round(stage.steps * scale)),
                "learning_rate": stage.learning_rate,
                "seed": number,
                "device": device,
            }
            bundles[name] = train_bundle(name, folder / name, overlays=["pools"], settings=given(settings))
    train_shipped_dcae(scans, Path(run, "dcae"), scale=scale, device=device)
    return _finished(bundles, Path(run, "final").resolve())


def _finished(bundles: dict[str, Path], folder: Path) -> Path:
    for name, bundle in bundles.items():
        shutil.copytree(bundle, folder / name, dirs_exist_ok=True)
    weights = read_weights(bundles["angus"])
    weights["head.bias"][CLASSES.index("irf") + 1] += math.log(IRF_ODDS)
    save_weights(folder / "angus", weights)
    return folder


def _layer_finder_from(segmenter: Path, folder: Path) -> Path:
    """A segmenter's weights as the start of a `LayerFinder`, which has the same blocks on columns twice as wide."""
    weights, fresh = read_weights(segmenter), Predictor("retina", device="cpu").network.state_dict()
    weights["stem.weight"] = weights["stem.weight"].repeat_interleave(2, 2) / 2
    save_weights(folder, weights | {key: 0 * fresh[key] for key in ("head.weight", "head.bias")})
    return folder
