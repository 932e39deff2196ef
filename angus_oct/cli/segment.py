"""Segment and measure the lesions in scans."""

from argparse import ArgumentParser, Namespace
from functools import partial

from angus_oct.cli import options
from angus_oct.cli.cohort import run_on_inputs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_output(parser)
    options.add_model(parser)
    options.add_reading(parser)
    parser.add_argument("--grid-centre", choices=("fovea", "scan"), default="fovea", help="of the ETDRS grid")
    parser.add_argument("--dicom", action="store_true", help="also write SEG, SR and PDF objects for DICOM inputs")
    options.add_device(parser)
    options.add_jobs(parser)


def run(args: Namespace) -> int:
    from angus_oct.pipeline import SegmentJob

    chosen = options.pick(args, "model", "device", *options.READING, "grid_centre", "dicom")
    return run_on_inputs(args.inputs, args.output, partial(SegmentJob, **chosen), jobs=args.jobs)
