"""What is made of one scan: an `inference.json`'s `job`."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from monai.data import MetaTensor

from angus_oct import __version__
from angus_oct.errors import InputError
from angus_oct.inference.model import Model
from angus_oct.io import ScanInfo, ScanSource, read_fundus, write_volume
from angus_oct.io.formats import DICOM, format_of
from angus_oct.io.source import StudyEntry
from angus_oct.pipeline.bundles import bundle_name, find_anomaly_bundle, find_bundle, given, inference_part
from angus_oct.quantify import measure
from angus_oct.report import write_dicom_results, write_report
from angus_oct.results.record import MEASUREMENTS
from angus_oct.runtime.bundle_files import read_config

READ_TWICE_FROM = 2**28  # bytes of a scan, which is then not held while the networks run

logger = logging.getLogger(__name__)


class Job(Protocol):
    """Fills a scan's result folder. Results are reused only while the input and `recipe` stay the same."""

    @property
    def recipe(self) -> dict[str, Any]: ...

    def __call__(self, source: ScanSource, folder: Path) -> None: ...


@dataclass(kw_only=True, eq=False)
class ResultFiles:
    """Which files a result has. Absent outputs are passed over.

    Attributes:
        volumes: the outputs that become `<name>.nii.gz`.
        measured: the output that holds the model's classes. Without one there are no measurements and no report.
        anatomy: the outputs that measuring, the report and the DICOM objects take, by these keywords.
        findings: those that only measuring takes.
    """

    volumes: Sequence[str]
    measured: str | None = None
    anatomy: Sequence[str] = ()
    findings: Sequence[str] = ()
    grid_centre: str = "scan"
    report: bool = True
    dicom: bool = False

    def write(
        self,
        folder: Path,
        source: ScanSource,
        scan: torch.Tensor,
        outputs: Mapping[str, Any],
        *,
        classes: Mapping[str, int],
        model: str | None,
        **remarks: Any,
    ) -> None:
        """Write a result from outputs on the scan's grid, without any network. `remarks` go to `measure`."""

        def chosen(names: Sequence[str]) -> dict[str, Any]:
            return {name: outputs[name] for name in names if name in outputs}

        info = ScanInfo.of(scan)
        write_volumes(folder, chosen(self.volumes), info, classes={self.measured: classes})
        if self.measured is None:
            return
        shown = {"image": scan, "labels": outputs[self.measured], **chosen(self.anatomy)}
        noted = chosen(self.findings) | listed_remarks(source.entry) | remarks
        measurements = measure(classes=classes, info=info, grid_centre=self.grid_centre, model=model, **shown, **noted)
        write_measurements(folder, measurements)
        if self.dicom and format_of(source.files[0]) is DICOM:
            write_dicom_results(folder, source=source, measurements=measurements, **shown)
        elif self.dicom:
            logger.warning("%s: there are no DICOM results, as the scan was not read from DICOM", source.name)
        if self.report:
            write_report(folder, measurements=measurements, fundus=read_fundus(source), in_cohort=True, **shown)


@dataclass(kw_only=True, eq=False)
class ResultJob(ResultFiles):
    """Reads a scan, runs a model on it, and writes what its named outputs show.

    Attributes:
        loading: the transform that reads the scan.
        options: what else decides a result, for the recipe.
    """

    model: Model
    loading: Callable[[dict], dict]
    options: Mapping[str, Any]

    @property
    def recipe(self) -> dict[str, Any]:
        made = {"kind": next(iter(self.model.outputs)), "model": self.model.model_hash, "software": __version__}
        return made | {"grid_centre": self.grid_centre, "dicom": self.dicom, **self.options}

    def __call__(self, source: ScanSource, folder: Path) -> None:
        scan = self.read(source)
        image, kept = self.model.preprocess(scan), scan if scan.nbytes < READ_TWICE_FROM else None
        del scan
        outputs = self.model.outputs_of(image)
        del image
        scan = self.read(source) if kept is None else kept
        self.write(folder, source, scan, outputs, classes=self.model.classes, model=self.model.model_hash)

    def read(self, source: ScanSource) -> MetaTensor:
        return self.loading({"image": source})["image"]


class SegmentJob(ResultJob):
    """The job of the `angus` bundle in the run `model`, by default of the shipped one.

    Args:
        settings: ids of its `inference.json`, such as `spacing`, `grid_centre` or `dicom`. `None` keeps the default.
    """

    def __init__(self, *, model: str | Path | None = None, **settings: Any) -> None:
        super().__init__(**vars(inference_part(find_bundle("angus", model), "job", given(settings))))


class AnomalyJob(ResultJob):
    """The job of an anomaly bundle. `method` is by default the one that the run `model` holds, else WeakAnD.

    Args:
        preset: "paper" refuses a WeakAnD that was not trained with that preset.
        settings: as for `SegmentJob`. With `map_only` it writes the map alone, which is all that training needs.
    """

    def __init__(
        self, *, method: str | None = None, model: str | Path | None = None, preset: str = "compact", **settings: Any
    ) -> None:
        bundle = find_anomaly_bundle(method, model)
        if preset == "paper" and bundle_name(bundle) == "anomaly_maps":
            _require_papers_weakand(bundle)
        super().__init__(**vars(inference_part(bundle, "job", given(settings))))


def _require_papers_weakand(bundle: Path) -> None:
    """With the paper's threshold, the compact layer network marks all of a healthy retina."""
    passes = read_config(find_bundle("anomaly_maps"), "paper")["network_def"]["passes"]
    if read_config(bundle, "inference")["network_def"].get("passes") != passes:
        raise InputError(
            "the paper preset needs the paper's WeakAnD, and only the compact one is shipped. Train it with "
            "`angus train --healthy`, or give --anomaly-maps: those of a model from `angus train-anomaly --preset "
            "paper`, or the compact ones from `angus anomaly`"
        )


def listed_remarks(entry: StudyEntry | None) -> dict[str, Any]:
    return {"patient": entry.patient, "visit": entry.visit} if entry else {}


def write_volumes(
    folder: Path, volumes: Mapping[str, torch.Tensor], info: ScanInfo, *, classes: Mapping[Any, Any] | None = None
) -> None:
    """Save each as `<name>.nii.gz`. `classes` holds the class names of those that are to carry them."""
    for name, pixels in volumes.items():
        write_volume(folder / f"{name}.nii.gz", pixels, info, classes=(classes or {}).get(name))


def write_measurements(folder: Path, measurements: Mapping[str, Any]) -> None:
    (folder / MEASUREMENTS).write_text(json.dumps(measurements, indent=2, allow_nan=False))
