"""Check and correct a result's labels in ITK-SNAP or 3D Slicer, or mark them as right."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from angus_oct.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    text = "a scan's folder from `angus segment`, or its output folder for the scan that most needs a review"
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULT", help=text)
    parser.add_argument("--accept", action="store_true", help="mark the labels, as they are now, as reviewed and right")


def run(args: Namespace) -> int:
    from angus_oct.pipeline.review import accept, next_to_review, review
    from angus_oct.results.edits import REVIEW
    from angus_oct.results.folders import result_folders
    from angus_oct.results.record import RECORD
    from angus_oct.results.viewers import SCENE, WORKSPACE

    for path in args.results:
        if not (path / RECORD).is_file() and (args.accept or not result_folders(path)):
            raise InputError(f"{path} is not a scan's result from `angus segment`")
    if args.accept:
        accept(args.results)
        print(f"Marked as reviewed: {', '.join(folder.resolve().name for folder in args.results)}")
        return 0
    for path in args.results:
        if (folder := path if (path / RECORD).is_file() else next_to_review(path)) is None:
            print(f"No result in {path} is left to review.")
            continue
        review(folder)
        print(f"ITK-SNAP:  {folder / REVIEW / WORKSPACE}\n3D Slicer: {folder / REVIEW / SCENE}")
        print(f"Save a correction where the viewer offers to. If there is none: angus review {folder} --accept")
    return 0
