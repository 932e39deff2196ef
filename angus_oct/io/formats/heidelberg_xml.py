"""Heidelberg's XML export: one XML file, and a picture for each B-scan and for the fundus."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.formats.fields import parse_laterality, parse_region, patient_key
from angus_oct.io.formats.images import decode_file, open_picture
from angus_oct.io.formats.pixels import decode_each
from angus_oct.io.fundus import Fundus, circles
from angus_oct.io.geometry import Layout, lay_out
from angus_oct.io.header import Header, format_shape
from angus_oct.io.paths import fold, locate
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

CONTEXT = "OphthalmicAcquisitionContext"


class Series(NamedTuple):
    patient: Element
    study: Element
    series: Element
    bscans: list[Element]


# The XML rounds this constant of the device, which .vol files give in full. That would add 2 µm to a retina.
SPECTRALIS_AXIAL_MM = 0.00387167


def read(source: ScanSource) -> Header:
    if not is_export(source.path):
        raise InputError("it is not a Heidelberg XML export")
    found = _series(source.path)
    if not found:
        raise InputError("the export holds no OCT B-scan")
    chosen = found[source.series or next(iter(found))]
    files = {bscan: _picture(bscan, source.path) for bscan in chosen.bscans}
    bscans = [bscan for bscan, file in files.items() if file.exists()]
    missing = [file.name for file in files.values() if not file.exists()]
    if 2 * len(missing) >= len(files):
        raise InputError(f"{len(missing)} of its {len(files)} B-scan pictures are not beside it, such as {missing[0]}")

    size = (int(_number(bscans[0], "Width")), int(_number(bscans[0], "Height")))
    layout = _layout(bscans)
    axial = _number(bscans[0], "ScaleY")
    axial = SPECTRALIS_AXIAL_MM if axial == round(SPECTRALIS_AXIAL_MM, 4) else axial
    spacing = (_number(bscans[0], "ScaleX"), axial, layout.distance)
    info = layout.describe(replace(_describe(chosen), spacing_mm=spacing))
    if missing:
        info = info.warn(f"The pictures of {len(missing)} of its {len(files)} B-scans are missing from the export.")
    ordered = [files[bscans[index]] for index in layout.order]
    return Header(
        shape=(*size, len(bscans)),
        info=info,
        decode=lambda: decode_each(partial(_decode, size=size), ordered),
        steps=layout.steps,
        fundus=lambda: _fundus(chosen.series, [bscans[index] for index in layout.order], source.path),
    )


def _decode(file: Path, *, size: tuple[int, int]) -> np.ndarray:
    pixels = decode_file(file)
    if (found := pixels.shape[::-1]) != size:
        raise InputError(f"{file.name} is {format_shape(found)} pixels, but the XML says {format_shape(size)}")
    return pixels


def is_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b"<HEDX" in file.read(2048).replace(b"\0", b"")
    except OSError:  # let reading report it
        return True


def list_series(path: Path) -> dict[str, tuple[Path, ...]]:
    return {
        key: (path, *filter(Path.exists, (_picture(bscan, path) for bscan in series.bscans)))
        for key, series in _series(path).items()
    }


def other_pictures(path: Path, pictures: list[Path]) -> list[Path]:
    """The pictures that are not part of this export. Those beside a damaged one are taken to be its own."""
    try:
        own = {fold(_picture_name(image)) for image in _parse(path).iter("Image")}
    except (ElementTree.ParseError, OSError):
        return []
    return [picture for picture in pictures if fold(picture.name) not in own]


def _parse(path: Path) -> Element:
    try:
        return ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError):  # a name in another encoding must not cost the scan
        return ElementTree.parse(path, ElementTree.XMLParser(encoding="iso-8859-1")).getroot()


def _series(path: Path) -> dict[str, Series]:
    """Every run of B-scans that belong together. A glaucoma protocol has lines and circles in one series."""
    found = []
    for patient in _parse(path).iter("Patient"):
        for study in patient.iter("Study"):
            for series in study.iter("Series"):
                groups: dict[tuple[object, ...], list[Element]] = {}
                for image in series.iter("Image"):
                    if image.findtext("ImageType/Type") == "OCT":
                        kind = (_is_circle(image) and _number(image, "ScaleX"), _number(image, "Width"))
                        groups.setdefault((image.findtext("Laterality"), *kind), []).append(image)
                found += [Series(patient, study, series, bscans) for bscans in groups.values()]
    return {str(number): series for number, series in enumerate(found, 1)}


def _layout(bscans: list[Element]) -> Layout:
    if _is_circle(bscans[0]):
        return Layout(order=list(range(len(bscans))), pattern="circle")
    return lay_out(_points(bscans, "Start"), _points(bscans, "End"))


def _points(bscans: list[Element], name: str) -> np.ndarray:
    return np.array([[_number(bscan, f"{name}/Coord/{axis}") for axis in "XY"] for bscan in bscans])


def _fundus(series: Element, bscans: list[Element], xml: Path) -> Fundus:
    starts = _points(bscans, "Start")
    if _is_circle(bscans[0]):
        lines = circles(starts, _points(bscans, "Center"))
    else:
        lines = np.stack([starts, _points(bscans, "End")], axis=1)
    for image in series.iter("Image"):
        scale = [_number(image, f"Scale{axis}") for axis in "XY"]
        if image.findtext("ImageType/Type") == "LOCALIZER" and all(scale):
            with suppress(InputError, OSError), open_picture(_picture(image, xml)) as picture:
                return Fundus(np.asarray(picture.convert("RGB")), lines / scale)
    return Fundus(None, lines)


def _describe(chosen: Series) -> ScanInfo:
    patient, study, series, (first, *_) = chosen
    identifier = patient.findtext("PatientID") or f"{patient.findtext('ID', '')} {patient.findtext('FirstNames', '')}"
    equipment = (series.findtext(f"GeneralEquipment/{field}") for field in ("Manufacturer", "ManufacturerModelName"))
    return ScanInfo(
        laterality=parse_laterality(first.findtext("Laterality") or series.findtext("Laterality")),
        region="disc" if _is_circle(first) else parse_region(series.findtext("ExaminedStructure")),
        acquired=_acquired(study, first),
        device=" ".join(filter(None, equipment)) or None,
        patient_key=patient_key(identifier, patient.findtext("LastName")),
    )


def _acquired(study: Element, bscan: Element) -> str | None:
    try:
        year, month, day = (int(study.findtext(f"StudyDate/Date/{part}", "")) for part in ("Year", "Month", "Day"))
        hours, minutes, seconds = (
            float(bscan.findtext(f"AcquisitionTime/Time/{part}", "0")) for part in ("Hour", "Minute", "Second")
        )
        moment = datetime(year, month, day) + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    except (ValueError, OverflowError):  # anonymised
        return None
    return moment.isoformat(timespec="seconds")


def _is_circle(bscan: Element) -> bool:
    return bscan.find(f"{CONTEXT}/Center") is not None and bscan.find(f"{CONTEXT}/End") is None


def _number(bscan: Element, field: str) -> float:
    return float((bscan.findtext(f"{CONTEXT}/{field}") or "0").replace(",", "."))


def _picture(bscan: Element, xml: Path) -> Path:
    return locate(_picture_name(bscan), xml.parent)


def _picture_name(image: Element) -> str:
    return PureWindowsPath(image.findtext("ImageData/ExamURL", "").strip()).name or "(unnamed)"
