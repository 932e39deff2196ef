"""Map whatever differs from a healthy retina."""

from argparse import ArgumentParser, Namespace
from functools import partial

from angus_oct.cli import options
from angus_oct.cli.cohort import run_on_inputs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_output(parser)
    options.add_model(parser)
    parser.add_argument("--method", choices=options.METHODS, help="(default: the one in RUN, else weakand)")
    options.add_reading(parser)
    options.add_device(parser)
    options.add_jobs(parser)


def run(args: Namespace) -> int:
    from angus_oct.pipeline import AnomalyJob

    chosen = options.pick(args, "method", "model", "device", *options.READING)
    return run_on_inputs(args.inputs, args.output, partial(AnomalyJob, **chosen), jobs=args.jobs)
