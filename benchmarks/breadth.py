"""Every command, reader, writer and transform, at every size: `python -m benchmarks.breadth [DATA_DIR]`.

The inputs are simulated. The vendors' formats are read from the real files in DATA_DIR/formats and DATA_DIR/heyex/amd1.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import torch

import angus_transforms as oct_transforms
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import read_scan, write_scan
from angus_oct.io.formats import READERS, WRITERS
from angus_oct.pipeline import Predictor, SegmentJob, find_bundle, run_cohort
from angus_oct.simulate import write_simulated_dataset
from angus_oct.surfaces import FindLayersd
from benchmarks.inputs import TITLES, VOLUMES, folder_of, scan_of
from benchmarks.timing import ANGUS, Figure, Row, new_folder, run_parts, time_call, time_process

SHIPPED = ("angus", "retina", "weakand", "anomaly_maps", "dcae")


def across(args: Namespace, job: str, measure: Callable[[str], Figure], sizes: Collection[str] = TITLES) -> Row:
    """One job's figure at each of the chosen sizes that it applies to."""
    return {"Job": job} | {TITLES[size]: measure(size) if size in sizes else "" for size in args.sizes}


def on_folders(args: Namespace, *command: object, output: str = "-o") -> Callable[[str], Figure]:
    return lambda size: time_process(*command, folder_of(size, args.scratch), output, new_folder(args))


def once(work: Callable[[], object]) -> Figure:
    return time_call(work, repeats=1, warm_up=0)


def segment(args: Namespace) -> Iterator[Row]:
    yield across(args, "`angus segment`", on_folders(args, *ANGUS, "segment"))
    yield across(args, "`angus segment --dicom`", on_folders(args, *ANGUS, "segment", "--dicom"))


def study_commands(args: Namespace) -> Iterator[Row]:
    def review(size: str) -> Figure:
        run_cohort(find_scans(folder_of(size, args.scratch)), results := new_folder(args), SegmentJob(device="cpu"))
        return time_process(*ANGUS, "review", results)

    yield across(args, "`angus review`", review)
    yield across(args, "`angus convert --to nii.gz`", on_folders(args, *ANGUS, "convert", "--to", "nii.gz"))


def anomaly(args: Namespace) -> Iterator[Row]:
    yield across(args, "`angus anomaly`", on_folders(args, *ANGUS, "anomaly"))
    yield across(args, "`angus anomaly --method dcae`", on_folders(args, *ANGUS, "anomaly", "--method", "dcae"))


def bundles(args: Namespace) -> Iterator[Row]:
    for name in SHIPPED:
        run = ("-m", "monai.bundle", "run", "--config_file", find_bundle(name) / "configs" / "inference.json")
        measure = on_folders(args, sys.executable, *run, "--dataset_dir", output="--output_dir")
        yield across(args, f"`monai.bundle run`, `{name}`", measure)


def deploy(args: Namespace) -> Iterator[Row]:
    if args.deploy or find_spec("monai.deploy"):
        measure = on_folders(args, args.deploy or sys.executable, "-m", "angus_oct.deploy", "-i")
        yield across(args, "The Deploy app", measure)


def classes(args: Namespace) -> Iterator[Row]:
    def scans(size: str) -> list:
        return [scan_of(size)] if size in VOLUMES else find_scans(folder_of(size, args.scratch))

    for name in SHIPPED:
        predictor = Predictor(name, device="cpu")
        predictor(scan_of("bscan"))
        yield _in_process(args, f'`Predictor("{name}")`', partial(_predict_each, predictor), scans, TITLES)


def _predict_each(predictor: Predictor, scans: list) -> None:
    for scan in scans:
        predictor(scan)


def formats(args: Namespace) -> Iterator[Row]:
    folder = new_folder(args)
    for suffix in (".dcm", ".nii", ".nii.gz", ".mhd", ".nrrd", ".tif", ""):

        def path(size: str, suffix: str = suffix) -> Path:
            return folder / f"{size}{suffix}"

        write_scan(path("first"), scan_of("bscan"))  # leaves the libraries' imports out of the figures
        read_scan(path("first"))
        name = f"`{suffix}`" if suffix else "a folder of PNG files"
        yield across(args, f"Write {name}", lambda size: once(partial(write_scan, path(size), scan_of(size))), VOLUMES)
        yield _in_process(args, f"Read {name}", read_scan, path)


def transforms(args: Namespace) -> Iterator[Row]:
    @cache
    def item(size: str) -> dict[str, torch.Tensor]:
        image = oct_transforms.RescaleBScans()(scan_of(size))
        resampled = oct_transforms.ResampleBScans()(image)
        masks = {"label": (image > 0.6).byte(), "anomaly": (image > 0.4).byte(), "pred": (resampled > 0.6).byte()}
        return {"scan": scan_of(size), "image": image, "resampled": resampled, "surface": image.argmax(2), **masks}

    for transform in (
        oct_transforms.RescaleBScansd("scan"),
        oct_transforms.CheckRetinad("image"),
        oct_transforms.ResampleBScansd("image"),
        oct_transforms.PrepareBScansd("scan"),
        oct_transforms.ResampleLiked("pred", like_key="resampled"),
        oct_transforms.RandOCTAugmentd(["image", "label"]),
        oct_transforms.Flattend("image"),
        oct_transforms.RemoveSmallComponentsd("label"),
        oct_transforms.MajorityRayCastd("label"),
        oct_transforms.Closed("label"),
        oct_transforms.Opend("label"),
        oct_transforms.MergeAnomalyd("label", num_classes=1),
        oct_transforms.DropAnomalyd("label", num_classes=1),
        FindLayersd("resampled", label_key="layers"),
    ):
        yield _in_process(args, f"`{type(transform).__name__}`", transform, item)


def _in_process(args: Namespace, job: str, work: Callable, given: Callable, sizes: Collection[str] = VOLUMES) -> Row:
    return across(args, job, lambda size: once(partial(work, given(size))), sizes)


def vendor_files(args: Namespace) -> Iterator[Row]:
    if args.data_dir:
        files = [path for path in sorted(args.data_dir.glob("formats/*")) if path.suffix in READERS.keys() - WRITERS]
        for path in (*files, args.data_dir / "heyex" / "amd1"):
            shape = "×".join(map(str, read_scan(path).shape[1:]))
            yield {"Job": f"Read `{path.name}`, {shape}", "Time": once(partial(read_scan, path))}


def other_commands(args: Namespace) -> Iterator[Row]:
    """Trainings take two steps on six small volumes, so these show what a command costs besides its steps."""
    folder, simulate = new_folder(args), partial(write_simulated_dataset, patients=6, shape=(512, 496, 3), seed=0)
    dataset = simulate(folder / "dataset")
    healthy = simulate(folder / "healthy", healthy=True).with_name("images")
    training, visits = ("--classes", "fluid=1+2+3", "--steps", 2), [folder / "first", folder / "second"]
    job, (source,) = SegmentJob(device="cpu"), find_scans(folder_of("spectralis", args.scratch))
    for visit in visits:
        visit.mkdir()
        job(source, visit)
    for command, arguments in {
        "demo": (),
        "compare": visits,
        "simulate": ("--patients", 1),
        "train": (dataset, *training),
        "train-anomaly": (healthy, "--steps", 2),
        "evaluate": (dataset,),
        "experiment": ("guidance", dataset, *training, "--seeds", 1, "--folds", 2),
        "categories": (folder_of("bscan", args.scratch), "--count", 2),
        "export": (),
    }.items():
        yield {"Job": f"`angus {command}`", "Time": time_process(*ANGUS, command, *arguments, "-o", folder / command)}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, nargs="?", metavar="DATA_DIR")
    parser.add_argument("--sizes", nargs="+", choices=TITLES, default=list(TITLES), help="(default: all)")
    parser.add_argument("--deploy", type=Path, metavar="PYTHON", help="a Python with the Deploy SDK, if not this one")
    parser.set_defaults(device="cpu")
    by_size = (segment, study_commands, anomaly, bundles, deploy, classes, formats, transforms)
    run_parts(parser, *by_size, vendor_files, other_commands)
