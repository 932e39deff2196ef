"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

METHODS = ("weakand", "dcae", "anoddpm")
READING = ("spacing", "laterality", "directions", "override")
TRAINING = ("preset", "from_scratch", "minutes", "steps", "seed", "spacing", "device", "started")


def add_inputs(parser: ArgumentParser, help: str = "scans, export folders, folders to search or a study list") -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=help)


def add_output(parser: ArgumentParser, metavar: str = "OUT") -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help="the folder to write to")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="RUN", help="a trained run or bundle (default: the shipped one)")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, metavar="N", help="scans that a CPU takes at once (default: one a core)")


def add_spacing(parser: ArgumentParser) -> None:
    text = "LATERAL AXIAL [BSCAN] pixel spacing in mm, for files that have none"
    parser.add_argument("--spacing", nargs="+", type=float, metavar="MM", help=text)


def add_laterality(parser: ArgumentParser) -> None:
    parser.add_argument("--laterality", type=str.upper, choices=("L", "R"), help="the eye, for files that name none")


def add_reading(parser: ArgumentParser) -> None:
    """The options named in `READING`."""
    add_spacing(parser)
    add_laterality(parser)
    text = "the patient's sides (L, R, S, I) towards which the two indices grow, for files that give none"
    parser.add_argument("--directions", nargs=2, type=str.upper, metavar=("LATERAL", "BSCAN"), help=text)
    text = "let the spacing, eye and directions that are given replace the header's; the result says so"
    parser.add_argument("--override", action="store_true", help=text)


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
