"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

METHODS = ("weakand", "dcae", "anoddpm")
TRAINING = ("preset", "from_scratch", "minutes", "steps", "seed", "spacing", "device", "started")


def add_inputs(parser: ArgumentParser, help: str = "scan files, export folders or folders to search") -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=help)


def add_output(parser: ArgumentParser, metavar: str = "OUT") -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help="the folder to write to")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="RUN", help="a trained run or bundle (default: the shipped one)")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")


def add_spacing(parser: ArgumentParser) -> None:
    text = "LATERAL AXIAL [BSCAN] pixel spacing in mm, for files that have none"
    parser.add_argument("--spacing", nargs="+", type=float, metavar="MM", help=text)


def add_laterality(parser: ArgumentParser) -> None:
    parser.add_argument("--laterality", type=str.upper, choices=("L", "R"), help="the eye, for files that name none")


def add_training(parser: ArgumentParser) -> None:
    parser.add_argument("--preset", choices=("compact", "paper"), default="compact", help="(default: compact)")
    parser.add_argument("--from-scratch", action="store_true", help="do not start from the shipped weights")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=float, metavar="N", help="bound the whole run to this time")
    length.add_argument("--steps", type=int, metavar="N", help="train each network for this many steps")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    add_spacing(parser)
    add_device(parser)


def pick(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names}
