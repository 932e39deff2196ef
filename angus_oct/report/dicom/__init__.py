"""Results as DICOM objects in the source's study. Importing the modules beside this one is slow."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from angus_oct.io import ScanInfo, ScanSource
from angus_oct.io.files import write_whole
from angus_oct.report.view import ResultView


def write_dicom_results(
    folder: str | Path,
    *,
    source: ScanSource,
    image: torch.Tensor,
    labels: torch.Tensor,
    measurements: Mapping[str, Any],
    retina: torch.Tensor | None = None,
    layers: torch.Tensor | None = None,
) -> list[Path]:
    """Write seg.dcm, sr.dcm and report.dcm for a scan that was read from DICOM, and return their paths."""
    from angus_oct.report.dicom.document import build_document
    from angus_oct.report.dicom.origin import Origin
    from angus_oct.report.dicom.segmentation import build_segmentation
    from angus_oct.report.dicom.structured_report import build_structured_report

    view = ResultView(image=image, labels=labels, retina=retina, layers=layers, measurements=measurements)
    origin = Origin(source, labels=view.labels, measurements=measurements)
    segmentation = build_segmentation(origin, view, ScanInfo.of(image))
    results = {
        Path(folder) / "seg.dcm": segmentation,
        Path(folder) / "sr.dcm": build_structured_report(origin, view, segmentation),
        Path(folder) / "report.dcm": build_document(origin, view),
    }
    for path, result in results.items():
        encoded = io.BytesIO()
        origin.file_in_study(result).save_as(encoded, enforce_file_format=True)
        write_whole(path, encoded.getvalue())
    return list(results)
