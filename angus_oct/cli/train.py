"""Train a segmenter on labelled scans, guided by anomaly maps."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from angus_oct.cli import options

BACKBONES = ("unet", "unet6", "deeplabv3", "attention-unet", "transunet")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a CSV, a datalist, a RETOUCH or nnU-Net folder")
    options.add_output(parser, "RUN")
    parser.add_argument("--classes", nargs="+", required=True, metavar="NAME", help="NAME or NAME=VALUE[+VALUE]")
    parser.add_argument(
        "--healthy", nargs="+", type=Path, default=(), metavar="INPUT", help="train the anomaly model too"
    )
    parser.add_argument("--baseline", action="store_true", help="train without anomaly maps")
    parser.add_argument("--backbone", choices=BACKBONES, default="unet", help="(default: unet)")
    parser.add_argument("--fold", metavar="K/N", help="hold out the K-th of N patient folds")
    maps = parser.add_mutually_exclusive_group()
    maps.add_argument("--method", choices=options.METHODS, help="the anomaly model (default: weakand)")
    maps.add_argument("--anomaly-maps", type=Path, metavar="DIR", help="finished maps from any model")
    options.add_training(parser)


def run(args: Namespace) -> int:
    from angus_oct.pipeline import train

    names = ("classes", "healthy", "baseline", "backbone", "fold", "method", "anomaly_maps", *options.TRAINING)
    train(args.dataset, args.output, **options.pick(args, *names))
    print(f"Use the model with: angus segment INPUT -o OUT --model {args.output}")
    return 0
