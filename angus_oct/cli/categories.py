"""Sort a cohort's anomalies into categories, without labels.

Writes each scan's map, a report, and a copy of the DCAE model that holds the categories.
"""

from argparse import ArgumentParser, Namespace

from angus_oct.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_output(parser)
    options.add_model(parser)
    number = parser.add_mutually_exclusive_group()
    number.add_argument("--count", type=int, metavar="K", help="this many categories (default: the best of 2 to 30)")
    number.add_argument("--keep", action="store_true", help="apply the model's own categories, and fit none")
    parser.add_argument(
        "--samples", type=int, default=20_000, metavar="N", help="superpixels to fit on (default: 20000)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options.add_reading(parser)
    options.add_device(parser)


def run(args: Namespace) -> int:
    from angus_oct.datasets.discovery import find_scans
    from angus_oct.pipeline.categories import PAGE, find_categories

    sources = find_scans(args.inputs, exclude=args.output)
    chosen = options.pick(args, "model", "count", "keep", "samples", "seed", *options.READING, "device")
    count, failures = find_categories(sources, args.output, **chosen)
    print(f"{count} categories in {len(sources) - len(failures)} of {len(sources)} scans: {args.output / PAGE}")
    return 1 if failures else 0
