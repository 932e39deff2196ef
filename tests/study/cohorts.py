"""Tiny scans and a stand-in for a model, for testing what happens to result folders."""

import csv
import json
from dataclasses import dataclass

import nibabel
import numpy as np

from angus_oct import ScanInfo, find_scans, read_scan, run_cohort, write_scan
from angus_oct.pipeline.jobs import ResultFiles
from tests.quantify.phantom import CLASSES, FLOOR, Phantom

SHAPE = (48, 128, 9)


@dataclass(kw_only=True)
class Thresholds(ResultFiles):
    """Finds a phantom's retina, and takes the dark in it for `finds`. `done` names the scans that it was run on."""

    model: str = "first"
    classes: dict | None = None
    finds: str = "irf"
    volumes: tuple = ("labels", "retina")
    measured: str = "labels"
    anatomy: tuple = ("retina",)
    report: bool = False

    def __post_init__(self):
        self.done, self.classes = [], self.classes or CLASSES
        self.recipe = {"kind": "labels", "model": self.model, "software": "1", "spacing": None, "dicom": self.dicom}

    def __call__(self, source, folder):
        scan = read_scan(source)
        bright = scan.numpy() > 50
        retina = (bright.cumsum(2) > 0) & (np.arange(SHAPE[1]) < FLOOR)[:, None]
        volumes = {"retina": retina, "labels": (retina & ~bright) * self.classes[self.finds]}
        outputs = {name: ScanInfo.of(scan).attach(volume.astype(np.uint8)) for name, volume in volumes.items()}
        self.write(folder, source, scan, outputs, classes=self.classes, model=self.model)
        self.done.append(source.name)


def save_eye(path, radius=1.0, upside_down=False, **info):
    phantom = Phantom(shape=SHAPE, **info)
    phantom.add("irf", at=(1.5, 0), radius=radius)
    pixels = phantom.image(noise=3)
    pixels[:, FLOOR:] += np.linspace(110, 0, SHAPE[1] - FLOOR, dtype=np.uint8)[
        :, None
    ]  # a choroid, to tell up from down
    write_scan(path, phantom.info.attach((pixels[:, ::-1].copy() if upside_down else pixels)[None]))
    return path


def segment(inputs, out, **options):
    """The job that was run, with the run's `failures`."""
    job = Thresholds(**options)
    job.failures = run_cohort(find_scans(inputs), out, job)
    return job


def table(path, **dialect):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def summary(out):
    return {row["name"]: row for row in table(out / "summary.csv")}


def measured(folder):
    return json.loads((folder / "measurements.json").read_bytes())


def edit(path, change):
    """Save a label file as a viewer does: with its geometry, and without our note."""
    image = nibabel.load(path)
    nibabel.Nifti1Image(change(np.asarray(image.dataobj)).astype(np.uint16), image.affine).to_filename(path)


def erase_half(labels):
    return labels * (np.arange(labels.shape[2]) > 4)
