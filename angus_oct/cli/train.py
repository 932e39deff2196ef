"""Train a segmenter on labelled scans or reviewed results, guided by anomaly maps."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from angus_oct.cli import options

BACKBONES = ("unet", "unet6", "deeplabv3", "attention-unet", "transunet")


def add_arguments(parser: ArgumentParser) -> None:
    text = "a CSV, a datalist, a RETOUCH or nnU-Net folder, or an output folder with reviewed results"
    parser.add_argument("dataset", type=Path, metavar="DATASET", help=text)
    options.add_output(parser, "RUN")
    text = "NAME or NAME=VALUE[+VALUE] (default for reviewed results: all of theirs)"
    parser.add_argument("--classes", nargs="+", metavar="NAME", help=text)
    parser.add_argument("--start-from", type=Path, metavar="RUN", help="fine-tune this model, not the shipped one")
    parser.add_argument(
        "--healthy", nargs="+", type=Path, default=(), metavar="INPUT", help="train the anomaly model too"
    )
    parser.add_argument("--baseline", action="store_true", help="train without anomaly maps")
    parser.add_argument("--backbone", choices=BACKBONES, help="(default: unet, or that of --start-from)")
    parser.add_argument("--fold", metavar="K/N", help="hold out the K-th of N patient folds")
    maps = parser.add_mutually_exclusive_group()
    maps.add_argument("--method", choices=options.METHODS, help="the anomaly model (default: weakand)")
    maps.add_argument("--anomaly-maps", type=Path, metavar="DIR", help="finished maps from any model")
    options.add_training(parser)


def run(args: Namespace) -> int:
    from angus_oct.pipeline import train
    from angus_oct.runtime.bundle_files import read_training_record
    from angus_oct.training.verdict import shortcomings

    names = ("classes", "start_from", "healthy", "baseline", "backbone", "fold", "method", "anomaly_maps")
    train(args.dataset, args.output, **options.pick(args, *names, *options.TRAINING))
    if not shortcomings(read_training_record(args.output / "angus")):
        print(f"Use the model with: angus segment INPUT -o OUT --model {args.output}")
    return 0
