"""Convert scans to another format, upright and with all that is known of them."""

from argparse import ArgumentParser, Namespace

from angus_oct.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_output(parser)
    text = "nii.gz (the default), nii, dcm, nrrd, mha, mhd, tif, png (a folder for a volume) or npy (the pixels alone)"
    parser.add_argument("--to", default="nii.gz", metavar="FORMAT", help=text)
    options.add_reading(parser)


def run(args: Namespace) -> int:
    from tqdm import tqdm

    from angus_oct.datasets.discovery import find_scans
    from angus_oct.io.conversion import convert_scans

    sources = find_scans(args.inputs, exclude=args.output)
    progress = tqdm(sources, unit="scan", disable=None, leave=False)
    written = convert_scans(progress, args.output, **options.pick(args, "to", *options.READING))
    print(f"{len(written)} of {len(sources)} scans are converted. See {args.output}")
    return 0 if len(written) == len(sources) else 1
