"""What `angus segment` and `angus anomaly` make of one scan."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from angus_oct import __version__
from angus_oct.errors import InputError
from angus_oct.io import ScanInfo, ScanSource, read_scan
from angus_oct.io.formats import dicom, reader_of
from angus_oct.pipeline.bundles import bundle_name, find_bundle
from angus_oct.pipeline.predictor import Predictor
from angus_oct.pipeline.result_writer import write_images, write_measurements
from angus_oct.quantify import measure
from angus_oct.report import write_dicom_results, write_report

ANOMALY_BUNDLES = {"weakand": "anomaly_maps", "dcae": "dcae", "anoddpm": "anoddpm"}

logger = logging.getLogger(__name__)


class Job(Protocol):
    """Fills a scan's result folder. Results are reused only while the input and `recipe` stay the same."""

    recipe: dict[str, Any]

    def __call__(self, source: ScanSource, folder: Path) -> None: ...


class SegmentJob:
    """Labels, the retina's bounds, measurements and the report; with `dicom`, also DICOM results.

    Args:
        model: a run or an `angus` bundle; by default the shipped one.
    """

    def __init__(
        self,
        *,
        model: str | Path | None = None,
        device: str | None = None,
        spacing: Sequence[float] | None = None,
        laterality: str | None = None,
        grid_centre: str = "fovea",
        dicom: bool = False,
    ) -> None:
        own_retina = model is not None and bundle_name(Path(model, "retina"))
        self.lesions = Predictor(find_bundle("angus", model), device=device)
        self.retina = Predictor(find_bundle("retina", model if own_retina else None), device=device)
        self.reading: dict[str, Any] = {"spacing": spacing, "laterality": laterality}
        self.grid_centre, self.dicom = grid_centre, dicom
        options = {"retina": self.retina.model_hash, "grid_centre": grid_centre, "dicom": dicom, **self.reading}
        self.recipe = {"kind": "labels", "model": self.lesions.model_hash, "software": __version__, **options}

    def __call__(self, source: ScanSource, folder: Path) -> None:
        scan = read_scan(source, **self.reading)
        image = self.lesions.preprocess(scan)
        labels = self.lesions.predict(image)
        if self.retina.preprocessing_key != self.lesions.preprocessing_key:
            image = self.retina.preprocess(scan)
        retina = self.retina.predict(image)
        del image
        measurements = measure(
            labels,
            self.lesions.classes,
            ScanInfo.of(scan),
            retina=retina,
            image=scan,
            grid_centre=self.grid_centre,
            model=self.lesions.model_hash,
        )
        results: dict[str, Any] = {"image": scan, "labels": labels, "retina": retina, "measurements": measurements}
        if self.dicom and reader_of(source.files[0]) is dicom.read:
            write_dicom_results(folder, source=source, **results)
        elif self.dicom:
            measurements["warnings"].append("There are no DICOM results, as the scan was not read from DICOM.")
            logger.warning("%s: %s", source.name, measurements["warnings"][-1])
        write_images(folder, labels, self.lesions.outputs)
        write_images(folder, retina, self.retina.outputs)
        write_measurements(folder, measurements)
        write_report(folder, **results)


class AnomalyJob:
    """The anomaly map, its score, its volume and the report.

    Args:
        method: by default the one that `model` holds, else WeakAnD.
        map_only: write the map alone, which is all that training needs.
    """

    def __init__(
        self,
        *,
        method: str | None = None,
        model: str | Path | None = None,
        device: str | None = None,
        spacing: Sequence[float] | None = None,
        laterality: str | None = None,
        map_only: bool = False,
    ) -> None:
        self.predictor = Predictor(find_anomaly_bundle(method, model), device=device)
        self.reading: dict[str, Any] = {"spacing": spacing, "laterality": laterality}
        self.map_only = map_only
        options = {"software": __version__, "map_only": map_only, **self.reading}
        self.recipe = {"kind": "anomaly", "model": self.predictor.model_hash, **options}

    def __call__(self, source: ScanSource, folder: Path) -> None:
        scan = read_scan(source, **self.reading)
        prediction = self.predictor(scan)
        write_images(folder, prediction, {"anomaly": "uint8"} if self.map_only else self.predictor.outputs)
        if not self.map_only:
            labels, model = prediction.as_tensor()[:1].byte(), self.predictor.model_hash
            del prediction
            measurements = measure(
                labels, {"anomaly": 1}, ScanInfo.of(scan), image=scan, grid_centre="scan", model=model
            )
            write_measurements(folder, measurements)
            write_report(folder, image=scan, labels=labels, retina=None, measurements=measurements)


def find_anomaly_bundle(method: str | None, run: str | Path | None) -> Path:
    if method is not None and method not in ANOMALY_BUNDLES:
        raise InputError(f"the anomaly methods are {', '.join(ANOMALY_BUNDLES)}, not '{method}'")
    if method is None and run is not None:
        held = {bundle_name(folder) for folder in (Path(run), *Path(run).glob("*/"))}
        methods = [name for name, bundle in ANOMALY_BUNDLES.items() if bundle in held]
        if len(methods) > 1:
            raise InputError(f"{run} holds {' and '.join(methods)}; choose one with --method")
        method = methods[0] if methods else None
    return find_bundle(ANOMALY_BUNDLES[method or "weakand"], run)
