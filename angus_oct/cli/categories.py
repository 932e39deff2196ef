"""Sort a cohort's anomalies into categories, without labels.

Writes each scan's map, a report, and a copy of the DCAE model that holds the categories.
"""

from argparse import ArgumentParser, Namespace
from typing import cast

from angus_oct.cli import options
from angus_oct.errors import InputError

MOST_CATEGORIES = 255  # the maps are uint8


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
    options.add_spacing(parser)
    options.add_laterality(parser)
    options.add_device(parser)


def run(args: Namespace) -> int:
    from angus_oct.anomaly.dcae import DCAE, cohort
    from angus_oct.anomaly.dcae.categories import PAPER_COUNTS
    from angus_oct.anomaly.dcae.findings import sample_findings
    from angus_oct.anomaly.dcae.report import write_category_report
    from angus_oct.datasets.discovery import find_scans
    from angus_oct.pipeline import Predictor, find_bundle, run_cohort
    from angus_oct.results.folders import check_not_mixed

    if args.count is not None and not 2 <= args.count <= MOST_CATEGORIES:
        raise InputError(f"--count must be from 2 to {MOST_CATEGORIES}, not {args.count}")
    if args.samples < 1:
        raise InputError(f"--samples must be above 0, not {args.samples}")
    sources, reading = find_scans(args.inputs, exclude=args.output), options.pick(args, "spacing", "laterality")
    model = Predictor(find_bundle("dcae", args.model), device=args.device, overrides=cohort.CATEGORY_OUTPUT)
    network = cast(DCAE, model.network)
    if args.keep and not len(network.categories):
        raise InputError(f"{model.bundle} holds no categories to keep; leave out --keep to fit them")
    if not args.keep:
        check_not_mixed(args.output, {source.name for source in sources}, {"kind": cohort.KIND})
        cohort.check_bundle_place(args.output / "dcae")

    images = cohort.readable_images(model, sources, reading)
    findings = sample_findings(network, images, per_scan=-(-args.samples // len(sources)), seed=args.seed)
    if not args.keep:
        network.categories.fit(findings.features, counts=[args.count] if args.count else PAPER_COUNTS, seed=args.seed)
        cohort.save_with_categories(network, source=model.bundle, folder=args.output / "dcae")
        model = Predictor(args.output / "dcae", device=args.device, overrides=cohort.CATEGORY_OUTPUT)

    failures = run_cohort(sources, args.output, cohort.CategoryJob(model, reading))
    write_category_report(
        args.output / "categories.html",
        categories=network.categories.cpu(),
        findings=findings,
        names=[source.name for source in sources],
        maps=cohort.draw_maps([source for source in sources if source.name not in failures], args.output, reading),
        failures=failures,
    )
    done = f"{len(sources) - len(failures)} of {len(sources)} scans"
    print(f"{len(network.categories)} categories in {done}: {args.output / 'categories.html'}")
    return 1 if failures else 0
