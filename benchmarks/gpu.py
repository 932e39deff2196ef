"""Speed on one GPU, beside plain MONAI: `python -m benchmarks.gpu [--duke DIR]`.

The `paper` networks are untrained, as their time does not depend on training. `--device cpu --toy` is a dry run.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import torch
from monai.data import MetaTensor

from angus_oct.datasets.labelled import read_dataset
from angus_oct.io import ScanInfo, read_scan
from angus_oct.pipeline import Predictor
from angus_oct.simulate import simulate_bscans, simulate_volume, write_simulated_dataset
from benchmarks.peers.nnunet_setup import DUKE_SPACING
from benchmarks.peers.plain import plain_trainer, plain_uncertainty, plain_weakand
from benchmarks.presets import paper_config, paper_layers, widths
from benchmarks.timing import Figure, Row, new_folder, run_parts, time_call, versus
from benchmarks.training import ROUND, alternate, beside_bare, load_trainer

# By default PyTorch rounds the inputs of float32 convolutions to TF32, so the peer is timed both ways.
PLAIN = {"Plain MONAI, float32 with TF32": True, "Plain MONAI, true float32": False}
PLAIN_BATCH = 4  # B-scans in each Monte Carlo pass


@cache
def volume(device: str, toy: bool) -> MetaTensor:
    """A Spectralis volume in the host's memory, as a reader leaves it."""
    scan = simulate_volume(seed=1, shape=(512, 496, 2 if toy else 49), device=device).scan
    return ScanInfo.of(scan).attach(scan.as_tensor().cpu())


@cache
def dataset(scratch: Path, device: str) -> Path:
    return write_simulated_dataset(scratch / "dataset", patients=3, shape=(512, 496, 9), seed=0, device=device)


def inference(args: Namespace) -> Iterator[Row]:
    scan, repeats = volume(args.device, args.toy), 1 if args.toy else 9
    for job, bundle in {"Compact labels": "angus", "Compact anomaly maps": "anomaly_maps", "DCAE maps": "dcae"}.items():
        yield from _stages(f"{job}, {scan.shape[-1]} B-scans", Predictor(bundle, device=args.device), scan, repeats)


def _stages(job: str, predictor: Predictor, scan: MetaTensor, repeats: int) -> Iterator[Row]:
    image = predictor.preprocess(scan)
    yield versus(f"{job}: host to host", time_call(lambda: predictor(scan), repeats=repeats))
    yield versus(f"{job}: copy and preprocessing", time_call(lambda: predictor.preprocess(scan), repeats=repeats))
    yield versus(f"{job}: inferer", time_call(lambda: predictor.infer(image), repeats=repeats))


def agreement(args: Namespace) -> Iterator[Row]:
    sets = {"simulated": [volume(args.device, args.toy)]}
    if args.duke:
        items = read_dataset(args.duke / "scans.csv", ["fluid"]).items[: 2 if args.toy else None]
        sets["Duke"] = [read_scan(item["image"], spacing=DUKE_SPACING) for item in items]
    predictors = [Predictor("angus", device=device) for device in ("cpu", args.device)]
    for name, scans in sets.items():
        cpu, gpu = (torch.cat([predictor(scan).as_tensor().flatten() for scan in scans]) for predictor in predictors)
        equal = (cpu == gpu)[(cpu > 0) | (gpu > 0)]
        share = Figure(100 * float(equal.double().mean()), "%")
        yield versus(f"Labels equal to the CPU's, of {len(equal):,} lesion pixels ({name})", share)


def compact_training(args: Namespace) -> Iterator[Row]:
    for batch_size in (1,) if args.toy else (6, 48):
        settings = {"dataset_dir": dataset(args.scratch, args.device), "batch_size": batch_size, "device": args.device}
        trainer = load_trainer(new_folder(args), compile=args.compile, **settings)
        ours, bare = beside_bare(trainer, **_length(args, rounds=10))
        yield versus(f"Compact training, a step of {batch_size} crops", ours, "Bare forward and backward", bare)


def paper_training(args: Namespace) -> Iterator[Row]:
    paper, length = paper_config("angus"), _length(args, rounds=3)
    unet = paper["backbones"]["unet"] | {"channels": widths(paper["backbones"]["unet"], toy=args.toy)}
    settings = {"dataset_dir": dataset(args.scratch, args.device), "backbones": {"unet": unet}, "device": args.device}
    ours, bare = beside_bare(load_trainer(new_folder(args), "paper", compile=args.compile, **settings), **length)
    job = f"`paper` training, a step of {paper['batch_size']} B-scans"
    yield versus(job, ours, "Bare forward and backward", bare)

    simulated = simulate_bscans(4, size=(512, 512), seed=0, device=args.device)
    pairs = simulated.image.cpu(), simulated.lesions.clamp_max(3).cpu()
    for peer, tf32 in PLAIN.items():
        plain = plain_trainer(*pairs, channels=unet["channels"], batch_size=paper["batch_size"], device=args.device)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=tf32):
            theirs, _ = alternate(plain, **length)
        yield versus(job, ours, peer, theirs)


def _length(args: Namespace, *, rounds: int) -> dict[str, int]:
    return {"rounds": 1, "steps": 1} if args.toy else {"rounds": rounds, "steps": ROUND}


def paper_maps(args: Namespace) -> Iterator[Row]:
    layers, scan = paper_layers(toy=args.toy), volume(args.device, args.toy)
    weakand = paper_config("anomaly_maps")
    weakand["network_def"] |= {"passes": 2} if args.toy else {}
    untrained = {
        "layers": {"_target_": "angus_oct.BayesianUNet", **layers},
        "retina": "$angus_oct.Predictor('retina').network",
        **weakand,
        "network": "$@network_def.to(@device)",
    }
    predictor = Predictor("anomaly_maps", device=args.device, overrides=untrained)
    job = f"`paper` anomaly maps, {scan.shape[-1]} B-scans, {weakand['network_def']['passes']} passes"
    ours = time_call(lambda: predictor(scan), repeats=1)

    network = plain_weakand(**layers).to(args.device)
    bscans = scan.as_tensor().permute(3, 0, 1, 2)[:PLAIN_BATCH].to(args.device).contiguous() / 255
    for peer, tf32 in PLAIN.items():
        passes = weakand["network_def"]["passes"] if tf32 else min(10, weakand["network_def"]["passes"])
        factor = scan.shape[-1] / len(bscans) * weakand["network_def"]["passes"] / passes
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=tf32):
            plain_uncertainty(network, bscans, 2)
            theirs = time_call(partial(plain_uncertainty, network, bscans, passes), repeats=1, warm_up=0, factor=factor)
        yield versus(job, ours, f"{peer}, from {passes} passes on {len(bscans)} B-scans", theirs)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--duke", type=Path, metavar="DIR", help="also compare the labels on the scans of DIR/scans.csv"
    )
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--compile", action="store_true", help="train with torch.compile; the peers stay eager")
    parser.add_argument("--toy", action="store_true", help="tiny networks and few steps; the figures mean nothing")
    run_parts(parser, inference, paper_training, paper_maps, compact_training, agreement)
