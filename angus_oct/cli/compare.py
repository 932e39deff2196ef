"""Show how one eye changed over visits, or every eye of a study."""

import argparse
from pathlib import Path

from angus_oct.cli.options import add_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "the output folder of `angus segment`, or one scan's folder in it for each visit"
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULT", help=text)
    add_output(parser, "CHANGE")


def run(args: argparse.Namespace) -> int:
    from angus_oct.pipeline.follow_up import TABLE, compare_study, compare_visits
    from angus_oct.results.folders import result_folders

    if len(args.results) == 1 and result_folders(args.results[0]):
        done = compare_study(args.results[0], args.output)
        others = {"eyes with one visit": done.single, "eyes refused": done.refused, "scans left out": done.left_out}
        counts = "".join(f"; {what}: {number}" for what, number in others.items() if number)
        print(f"Eyes compared: {done.compared}{counts}. See {args.output / TABLE}")
        return 1 if done.refused else 0
    figures = compare_visits(args.results, args.output)
    for warning in figures["warnings"]:
        print(f"Warning: {warning}")
    print(f"Compared {len(figures['visits'])} visits: {args.output / 'comparison.html'}")
    return 0
