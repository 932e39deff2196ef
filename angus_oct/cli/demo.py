"""Segment a simulated volume with the shipped models."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from angus_oct.cli import options
from angus_oct.cli.cohort import run_on_inputs

SEED = 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("demo"), metavar="OUT", help="(default: demo)")
    options.add_device(parser)


def run(args: Namespace) -> int:
    from angus_oct.io import write_scan
    from angus_oct.pipeline import SegmentJob
    from angus_oct.simulate import simulate_volume

    scan = args.output / "simulated.dcm"
    if not scan.exists():
        args.output.mkdir(parents=True, exist_ok=True)
        write_scan(scan, simulate_volume(seed=SEED).scan)
    return run_on_inputs([scan], args.output, partial(SegmentJob, device=args.device))
