"""Train an anomaly model on healthy scans."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from angus_oct.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_inputs(parser, "healthy scans: files, export folders or folders to search")
    options.add_output(parser, "RUN")
    parser.add_argument("--method", choices=options.METHODS, default="weakand", help="(default: weakand)")
    parser.add_argument("--layers", type=Path, metavar="DIR", help="your own layer maps, in place of the graph search")
    options.add_training(parser)


def run(args: Namespace) -> int:
    from angus_oct.pipeline import train_anomaly

    train_anomaly(args.inputs, args.output, **options.pick(args, "method", "layers", *options.TRAINING))
    print(f"Use the model with: angus anomaly INPUT -o OUT --model {args.output}")
    return 0
