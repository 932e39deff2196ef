"""Show how one eye changed over visits."""

import argparse
from pathlib import Path

from angus_oct.cli.options import add_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", type=Path, metavar="RESULT", help="one scan's folder from `angus segment`, for each visit"
    )
    add_output(parser)


def run(args: argparse.Namespace) -> int:
    from angus_oct.quantify import Comparison
    from angus_oct.report import write_comparison

    figures = write_comparison(args.output, Comparison(args.results))
    for warning in figures["warnings"]:
        print(f"Warning: {warning}")
    print(f"Compared {len(figures['visits'])} visits: {args.output / 'comparison.html'}")
    return 0
