"""Speed on a CPU, beside the peers: `python -m benchmarks.cpu DATA_DIR --nnunet PYTHON`.

DATA_DIR holds `duke-dme/scans.csv`, the PNG files of `duke-dme/volume_s01`, and Heidelberg exports in `heyex/healthy1`
and `heyex/amd1`.
"""

import shutil
import statistics
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from angus_oct.datasets.labelled import read_dataset
from angus_oct.io import read_scan
from angus_oct.pipeline import AnomalyJob, run_cohort
from angus_oct.simulate import write_simulated_dataset
from angus_oct.surfaces import find_surfaces
from angus_transforms import RescaleBScans
from benchmarks.peers.nnunet_setup import DUKE_SPACING, copy_images, environment, train_nnunet
from benchmarks.peers.plain import plain_uncertainty, plain_weakand
from benchmarks.presets import paper_config, paper_layers
from benchmarks.timing import ANGUS, Figure, Row, new_folder, run_parts, time_call, time_process, versus
from benchmarks.training import beside_bare, load_trainer

MIRRORING = {"with mirroring": [], "without mirroring": ["--disable_tta"]}


def time_angus(args: Namespace, *arguments: object) -> Figure:
    """The median of several whole runs of a command."""
    runs = [time_process(*ANGUS, *arguments, "-o", new_folder(args), "--device", "cpu") for _ in range(args.repeats)]
    return Figure(statistics.median(run.value for run in runs), peak_gb=max(run.peak_gb for run in runs))


def segment(args: Namespace) -> Iterator[Row]:
    duke, folder = args.data_dir / "duke-dme", new_folder(args)
    images = sorted((duke / "volume_s01").glob("*.png"))[: args.first]
    (folder / "volume").mkdir()
    for image in images:
        shutil.copy(image, folder / "volume")
    job = f"`angus segment`, {len(images)} B-scans of 768×496"
    ours = time_angus(args, "segment", folder / "volume", "--spacing", *DUKE_SPACING)
    if args.nnunet is None:
        yield versus(job, ours)
        return
    train_nnunet(args.nnunet, folder, read_dataset(duke / "scans.csv", ["fluid"]).items)
    predict = [args.nnunet.with_name("nnUNetv2_predict"), "-i", copy_images(images, folder / "test")]
    predict += ["-d", 1, "-c", "2d", "-f", "all", "-device", "cpu"]
    for name, options in MIRRORING.items():
        theirs = time_process(*predict, "-o", new_folder(args), *options, env=environment(folder))
        yield versus(job, ours, f"`nnUNetv2_predict` {name}", theirs)


def anomaly(args: Namespace) -> Iterator[Row]:
    export = args.data_dir / "heyex" / "amd1"
    bscans = read_scan(export).as_tensor().permute(3, 0, 1, 2)
    ours = time_angus(args, "anomaly", export)
    network, bscan = plain_weakand(**paper_layers(toy=False)), bscans[:1].contiguous() / 255
    passes = paper_config("weakand")["passes"] * len(bscans)
    theirs = time_call(lambda: plain_uncertainty(network, bscan, 1), repeats=args.repeats, factor=passes)
    peer = f"The paper's network in plain PyTorch: {passes:,} times one pass"
    yield versus(f"`angus anomaly`, {len(bscans)} B-scans of 512×496", ours, peer, theirs)


def surfaces(args: Namespace) -> Iterator[Row]:
    scan = RescaleBScans()(read_scan(args.data_dir / "heyex" / "healthy1"))
    ours = time_call(lambda: find_surfaces(scan), repeats=args.repeats, warm_up=0)
    yield versus(f"11 surfaces in {scan.shape[-1]} B-scans, in process", ours)


def training(args: Namespace) -> Iterator[Row]:
    duke = {"dataset_dir": args.data_dir / "duke-dme" / "scans.csv", "classes": ["fluid"], "spacing": DUKE_SPACING}
    simulated = {"dataset_dir": write_simulated_dataset(new_folder(args), patients=4, shape=(512, 496, 9), seed=0)}
    for name, dataset in {"Duke, 1 lesion class": duke, "simulated scans, 3 lesion classes": simulated}.items():
        maps, items = new_folder(args), read_dataset(dataset["dataset_dir"]).items
        job = AnomalyJob(device="cpu", spacing=dataset.get("spacing"), map_only=True)
        run_cohort([item["image"] for item in items], maps, job)
        trainer = load_trainer(new_folder(args), device="cpu", baseline=False, anomaly_dir=maps, **dataset)
        ours, bare = beside_bare(trainer, rounds=10 * args.repeats)
        yield versus(f"A training step on {name} and `anomaly`", ours, "Bare forward and backward", bare)


def shared_cores(args: Namespace) -> Iterator[Row]:
    def run(_: int) -> Figure:
        return time_angus(args, "anomaly", args.data_dir / "heyex" / "amd1")

    with ThreadPoolExecutor(2) as pool:
        yield versus("`angus anomaly` as above, two at once", max(pool.map(run, range(2)), key=lambda run: run.value))


def usage(args: Namespace) -> Iterator[Row]:
    yield versus("`angus --help`", Figure(statistics.median(time_process(*ANGUS, "--help").value for _ in range(9))))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, metavar="DATA_DIR")
    parser.add_argument("--nnunet", type=Path, metavar="PYTHON", help="the Python of an environment with nnunetv2")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs behind each median (default: 3)")
    parser.add_argument("--first", type=int, metavar="N", help="a short trial: segment and compare only N B-scans")
    parser.set_defaults(device="cpu")
    run_parts(parser, usage, segment, anomaly, shared_cores, surfaces, training)
