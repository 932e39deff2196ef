"""Heidelberg's `.e2e`, through eyepy. One file can hold many patients, visits and series.

It places B-scans in degrees of view. How many mm a degree is depends on the eye, so only the axial spacing is known.
"""

from pathlib import Path
from typing import Any

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.formats.fields import parse_laterality, parse_region, patient_key
from angus_oct.io.formats.pixels import heidelberg_display
from angus_oct.io.geometry import Layout, lay_out
from angus_oct.io.header import Header
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

PATIENT, LATERALITY, EXAMINED_STRUCTURE, PROTOCOL, BSCAN_HEADER = 9, 11, 9005, 9006, 10004
CIRCLE = 2


def read(source: ScanSource) -> Header:
    with _open(source.path) as reader:
        found = _series(reader)
        if not found:
            raise InputError("it holds no OCT B-scan, or is cut short")
        series = found[source.series or next(iter(found))]
        slices = sorted(_slices(series), key=lambda bscan: bscan.get_meta()["aktImage"])
        metas = [bscan.get_meta() for bscan in slices]
        first, patient, eye = metas[0], _entry(series.patient, PATIENT), _entry(series, LATERALITY)
        names = [entry.text for kind in (EXAMINED_STRUCTURE, PROTOCOL) if (entry := _entry(series, kind))]

    if first["scan_pattern"] == CIRCLE:
        layout = Layout(order=list(range(len(metas))), pattern="circle")
    else:
        layout = lay_out(*(np.array([meta[point] for meta in metas]) for point in ("start_pos", "end_pos")))
    info = ScanInfo(
        spacing_mm=(None, first["scale_y"], None),
        laterality=parse_laterality(eye.laterality.name) if eye else None,
        region="disc" if layout.pattern == "circle" else parse_region(*names),
        acquired=first["acquisitionTime"][:19],
        device="Heidelberg Engineering Spectralis",
        patient_key=patient_key(patient.patient_id, patient.surname) if patient else None,
    )
    if len(metas) < first["n_bscans"]:
        info = info.warn(f"The file holds only {len(metas)} of the series' {first['n_bscans']} B-scans.")

    def decode() -> np.ndarray:
        with reader:
            return np.stack([heidelberg_display(slices[index].get_bscan()) for index in layout.order])

    shape = (first["size_x"], first["size_y"], len(metas))
    return Header(shape=shape, info=layout.describe(info), decode=decode, steps=layout.steps)


def list_series(path: Path) -> dict[str, tuple[Path, ...]]:
    return dict.fromkeys(_series(_open(path)), (path,))


def _open(path: Path) -> Any:
    from eyepy.io.he.e2e_reader import HeE2eReader

    return HeE2eReader(path)


def _series(reader: Any) -> dict[str, Any]:
    return {str(number): series for number, series in enumerate(filter(_slices, reader.series), 1)}


def _slices(series: Any) -> list[Any]:
    return [bscan for bscan in series.slices.values() if BSCAN_HEADER in bscan.folders]


def _entry(structure: Any, kind: int) -> Any:
    return structure.folders[kind][0].data if structure and kind in structure.folders else None
