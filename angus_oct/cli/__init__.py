"""The `angus` command. Each subcommand is a module with `add_arguments` and `run`; slow imports wait for `run`."""

import argparse
import sys
import time
from collections.abc import Sequence
from importlib import import_module

from angus_oct import __version__
from angus_oct.errors import InputError
from angus_oct.startup import load_libraries

COMMANDS = (
    "demo",
    "segment",
    "anomaly",
    "review",
    "compare",
    "train",
    "train-anomaly",
    "evaluate",
    "categories",
    "experiment",
    "convert",
    "simulate",
    "export",
)
WITHOUT_ENGINES = ("demo", "segment", "review", "compare", "convert", "simulate")
# Options through which a config of the user's can run.
OWN_CONFIGS = ("model", "start_from", "anomaly_models", "set")


def build_parser() -> argparse.ArgumentParser:
    description = "Segment and measure lesions in retinal OCT scans. Research software, not a medical device."
    parser = argparse.ArgumentParser(prog="angus", description=description)
    parser.add_argument("--version", action="version", version=f"angus-oct {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = import_module(f"angus_oct.cli.{name.replace('-', '_')}")
        text = command.__doc__ or ""
        subparser = subparsers.add_parser(name, help=text.splitlines()[0], description=text, allow_abbrev=False)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run, engines=name not in WITHOUT_ENGINES)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv, argparse.Namespace(started=time.monotonic()))
    from angus_oct.cli.console import console

    if argv is None:  # a caller in Python keeps its own imports and collector
        load_libraries(shipped_only=not any(getattr(args, name, None) for name in OWN_CONFIGS), engines=args.engines)
    try:
        with console():
            return args.run(args)
    except (InputError, OSError) as error:
        print(f"angus: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("angus: interrupted; the same command continues from here", file=sys.stderr)
        return 130
