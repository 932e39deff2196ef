"""What a cohort costs on a CPU, beside an earlier version: `python -m benchmarks.cohorts DATA_DIR --earlier TREE`.

DATA_DIR holds Heidelberg exports in `heyex`, and single B-scans in `kermany`.
"""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import torch
from torch.utils.flop_counter import FlopCounterMode

from angus_oct import ResidualUNet
from angus_oct.datasets.discovery import find_scans
from angus_oct.inference.folding import folded
from angus_oct.inference.int8 import Bytes, Int8Conv
from angus_oct.io import ScanInfo, read_scan, write_scan
from angus_oct.pipeline import Predictor, SegmentJob, find_bundle, run_cohort
from angus_oct.simulate import simulate_volume
from benchmarks.timing import ANGUS, Figure, Row, clock, new_folder, run_parts, time_call, time_process, versus

LARGE, LARGE_MM, LARGE_DRAWN = (1024, 1024, 512), (0.00586, 0.00196, 0.0117), 8
MATRIX_SIDE = 1024


def exports(args: Namespace) -> list[Path]:
    return sorted(folder for folder in (args.data_dir / "heyex").iterdir() if folder.is_dir())


def copies(args: Namespace, count: int) -> Path:
    folder = new_folder(args)
    for number, export in enumerate(islice(cycle(exports(args)), count)):
        shutil.copytree(export, folder / str(number))
    return folder


def dicom_files(args: Namespace, count: int) -> Path:
    folder = new_folder(args)
    for number, export in enumerate(islice(cycle(exports(args)), count)):
        scan = read_scan(export)  # and moved, as DICOM copies would count as one scan
        write_scan(folder / f"{number}.dcm", ScanInfo.of(scan).attach(scan.as_tensor().roll(number, 1)))
    return folder


def run(args: Namespace, *command: object, scans: Path, output: str = "-o") -> Figure:
    figure = time_process(*command, scans, output, folder := new_folder(args))
    shutil.rmtree(folder)
    return figure


def further_volume(args: Namespace, make: Callable[[int], Path], time: Callable[..., Figure]) -> Figure:
    """The exports once, against once and `--rounds` times more."""
    few = len(exports(args))
    first, second = (time(scans=make(count)) for count in (few, few * (1 + args.rounds)))
    return Figure((second.value - first.value) / (few * args.rounds))


def beside_earlier(args: Namespace, job: str, measure: Callable[[], Figure]) -> Row:
    if args.earlier is None:
        return versus(job, measure())
    ours = measure()
    with chdir(args.earlier):  # where `python -m` looks first
        return versus(job, ours, args.earlier.name, measure())


def _further(args: Namespace, command: str) -> Row:
    measure = partial(further_volume, args, cache(partial(copies, args)), partial(run, args, *ANGUS, command))
    return beside_earlier(args, f"One more volume of 512×496×49 in `angus {command}`", measure)


def segment(args: Namespace) -> Iterator[Row]:
    yield _further(args, "segment")


def anomaly(args: Namespace) -> Iterator[Row]:
    yield _further(args, "anomaly")


def one_volume(args: Namespace) -> Iterator[Row]:
    def median() -> Figure:
        return sorted(
            (run(args, *ANGUS, "segment", scans=exports(args)[0]) for _ in range(3)), key=lambda one: one.value
        )[1]

    yield beside_earlier(args, "`angus segment`, one such volume, whole process", median)


def bscans(args: Namespace) -> Iterator[Row]:
    folder, pictures = (
        new_folder(args),
        sorted(args.data_dir.glob("kermany/*/*.jpeg"), key=lambda path: path.stem[::-1]),
    )
    for number, picture in enumerate(islice(cycle(pictures), args.bscans)):
        (folder / str(number)).mkdir()
        shutil.copy(picture, folder / str(number))
    measure = partial(run, args, *ANGUS, "segment", scans=folder)
    yield beside_earlier(args, f"`angus segment`, {args.bscans:,} single B-scans", measure)


def doors(args: Namespace) -> Iterator[Row]:
    further = partial(further_volume, args, cache(partial(dicom_files, args)))
    config = find_bundle("angus") / "configs" / "inference.json"
    stock = (sys.executable, "-m", "monai.bundle", "run", "--config_file", config, "--dicom", True, "--dataset_dir")
    command = further(partial(run, args, *ANGUS, "segment", "--dicom"))
    job = "One more DICOM volume in `angus segment --dicom`"
    yield versus(job, command, "`monai.bundle run`", further(partial(run, args, *stock, output="--output_dir")))
    if args.deploy:
        yield versus(
            job, command, "The Deploy app", further(partial(run, args, args.deploy, "-m", "angus_oct.deploy", "-i"))
        )


def large(args: Namespace) -> Iterator[Row]:
    scan = simulate_volume(seed=1, vendor="cirrus", shape=(*LARGE[:2], LARGE_DRAWN), spacing=(*LARGE_MM[:2], 0.7)).scan
    pixels = scan.as_tensor().permute(0, 3, 2, 1).repeat_interleave(LARGE[2] // LARGE_DRAWN, 1).permute(0, 3, 2, 1)
    write_scan(path := new_folder(args) / "large.nii", ScanInfo(spacing_mm=LARGE_MM).attach(pixels))
    job = f"`angus segment`, a simulated volume of {'×'.join(map(str, LARGE))}"
    yield beside_earlier(args, job, partial(run, args, *ANGUS, "segment", scans=path))


def shares(args: Namespace) -> Iterator[Row]:
    """On one core, as a worker has it. The networks are the U-Nets from their input to their logits."""
    threads, job, sources = torch.get_num_threads(), SegmentJob(device="cpu"), find_scans(exports(args))
    calls: list[tuple[float, torch.Size]] = []

    def timed(
        network: ResidualUNet, bscans: torch.Tensor, logits: Callable = ResidualUNet.strided_logits
    ) -> torch.Tensor:
        start, found = clock(), logits(network, bscans)
        calls.append((clock() - start, bscans.shape))
        return found

    torch.set_num_threads(1)
    run_cohort(sources, new_folder(args), job)
    with patch.object(ResidualUNet, "strided_logits", timed):
        total = time_call(lambda: run_cohort(sources, new_folder(args), job), repeats=1, warm_up=0).value
    seconds, peak = sum(call[0] for call in calls), _integer_products_a_second()
    torch.set_num_threads(threads)
    # Both networks see the same bands.
    pixels = sum(shape.numel() for _, shape in calls) / 2
    rate = pixels * sum(_operations_a_pixel(name) for name in ("angus", "retina")) / seconds
    yield versus("Share of a volume's time outside the networks", Figure(100 * (1 - seconds / total), "%"))
    yield versus(
        "The networks' operations", Figure(rate / 1e9, "G/s"), "An 8-bit matrix product", Figure(peak / 1e9, "G/s")
    )


def _operations_a_pixel(bundle: str) -> float:
    bscan = torch.zeros(1, 1, 512, 256)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        folded(Predictor(bundle, device="cpu").network).strided_logits(bscan)
    return counter.get_total_flops() / bscan.numel()


def _integer_products_a_second() -> float:
    """oneDNN's, as a 1×1 convolution: `torch._int_mm` uses it only on some processors."""
    product = Int8Conv(torch.randn(MATRIX_SIDE, MATRIX_SIDE, 1, 1))
    matrix = Bytes.of(torch.rand(1, MATRIX_SIDE, MATRIX_SIDE, 1).contiguous(memory_format=torch.channels_last))
    return 2 * MATRIX_SIDE**3 / time_call(lambda: product(matrix), repeats=21).value


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=lambda path: Path(path).resolve(), metavar="DATA_DIR")
    parser.add_argument("--earlier", type=Path, metavar="TREE", help="a checkout of another version, named after it")
    parser.add_argument("--deploy", type=Path, metavar="PYTHON", help="a Python with the Deploy SDK")
    parser.add_argument("--rounds", type=int, default=2, metavar="N", help="further copies of the exports (default: 2)")
    parser.add_argument("--bscans", type=int, default=1000, metavar="N", help="(default: 1000)")
    parser.set_defaults(device="cpu")
    run_parts(parser, segment, anomaly, one_volume, bscans, doors, large, shares)
