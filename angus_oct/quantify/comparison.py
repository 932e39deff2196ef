"""One eye's change over visits."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.identity import same_patient
from angus_oct.io.paths import fold
from angus_oct.quantify.etdrs import Grid
from angus_oct.quantify.extent import Extent
from angus_oct.quantify.field import Point
from angus_oct.quantify.figures import NL, measure_figures
from angus_oct.quantify.noise import thickness_noise_um, volume_noise_nl
from angus_oct.quantify.record import labels_of
from angus_oct.quantify.visit import Visit

FORMAT_VERSION = 1

_VISIT_KEYS = ("name", "patient", "visit", "acquired", "review_score", "corrected", "reviewed")
_NOT_PROOF = {
    "laterality": "The scans do not say which eye they show, so nothing confirms that it is the same one.",
    "patient": "Not every scan identifies its patient, so nothing confirms that it is the same one.",
    "model": "The results do not name their model, so nothing confirms that it is the same one.",
    "acquired": "Not every scan has a date, so the visits stand in the order given.",
}


class Comparison:
    """Result folders of one eye in time order, laid over each other and measured where they all overlap.

    Attributes:
        aligned_on: "fovea" if every visit has one, else "scan".
        centres: the point of each visit that lies on the common origin, in its own scan coordinates.
        classes: those that all visits have, with the last one's labels.
        common: the rectangle that all visits cover, in fundus coordinates.
    """

    def __init__(self, folders: Sequence[str | Path], *, warnings: Sequence[str] = ()) -> None:
        self._given_warnings = list(warnings)
        if len(folders) < 2:
            raise InputError("A comparison needs the result folders of at least two visits.")
        visits = [Visit.read(folder) for folder in folders]
        for first, second in combinations(visits, 2):
            _check_pair(first, second)
        self.dated = all(visit.time for visit in visits)
        self.visits = sorted(visits, key=lambda visit: visit.time or 0) if self.dated else visits

        latest = labels_of(self.visits[-1].measurements)
        self.classes = {name: latest[name] for name in latest if all(name in visit.heights for visit in visits)}

        grids: list[Mapping[str, Any]] = [visit.measurements["grid"] or {} for visit in self.visits]
        self.macular = all(grids)
        self.aligned_on = "fovea" if all(grid.get("centre") == "fovea" for grid in grids) else "scan"
        self.centres: list[Point] = [
            tuple(grid["centre_mm"]) if self.aligned_on == "fovea" else visit.field.centre_mm
            for visit, grid in zip(self.visits, grids, strict=True)
        ]
        bounds = np.array([visit.field.bounds(centre=centre) for visit, centre in self.placed])
        self.common = np.array([bounds[:, 0].max(axis=0), bounds[:, 1].min(axis=0)])

    @property
    def placed(self) -> list[tuple[Visit, Point]]:
        return list(zip(self.visits, self.centres, strict=True))

    def measure(self) -> dict[str, Any]:
        """The contents of comparison.json."""
        figures = [self._measure_visit(visit, centre) for visit, centre in self.placed]
        latest = self.visits[-1].measurements
        return {
            "format_version": FORMAT_VERSION,
            "laterality": latest["laterality"],
            "model": latest["model"],
            "aligned_on": self.aligned_on,
            "common_field_mm": (self.common[1] - self.common[0]).round(3).tolist(),
            "visits": [
                {key: dict(visit.measurements)[key] for key in _VISIT_KEYS} | measured
                for visit, measured in zip(self.visits, figures, strict=True)
            ],
            "change": difference(figures[0], figures[-1]),
            "noise": self._noise(figures[0], figures[-1]),
            "warnings": self._warnings(),
        }

    def _measure_visit(self, visit: Visit, centre: Point) -> dict[str, Any]:
        grid = Grid(visit.field, centre=centre, laterality=visit.measurements["laterality"], within=self.common)
        macular = grid if self.macular else None
        extent = partial(Extent, area=grid, grid=macular, lateral_mm=visit.field.lateral_mm, axial_mm=visit.axial_mm)
        return measure_figures(
            {name: extent(heights=visit.heights[name]) for name in self.classes},
            retina=extent(heights=visit.retina.thickness) if visit.retina else None,
            layers={name: extent(heights=heights) for name, heights in visit.layers.items()},
            compared=True,
        )

    def _noise(self, first: Mapping[str, Any], last: Mapping[str, Any]) -> dict[str, Any]:
        """The largest change that two scans of an unchanged eye would show, laid out as the change is."""
        step_mm, classes = max(self.visits[0].field.step_mm, self.visits[-1].field.step_mm), {}
        for name in self.classes:
            mean_nl = (first["classes"][name]["volume_nl"] + last["classes"][name]["volume_nl"]) / 2
            limit = volume_noise_nl(name, mean_nl, step_mm=step_mm)
            classes[name] = {"volume_nl": None if limit is None else round(limit, NL.digits)}
        return {"classes": classes, "retina_thickness_um": {"C0": thickness_noise_um()}}

    def _warnings(self) -> list[str]:
        scans: list[Mapping[str, Any]] = [visit.measurements for visit in self.visits]
        confirmed = {key for key in _NOT_PROOF if all(scan[key] for scan in scans)}
        pairs = list(combinations(self.visits, 2))
        if all(scan["patient"] for scan in scans) or all(_same_patient(*pair) for pair in pairs):
            confirmed.add("patient")
        warnings = self._given_warnings + [text for key, text in _NOT_PROOF.items() if key not in confirmed]
        if any(_files_disagree(*pair) for pair in pairs):
            warnings.append("The study list gives these scans one patient, but their files name different patients.")
        if any(_models_differ(*pair) for pair in pairs):
            warnings.append("A reviewed visit keeps its labels, so the visits come from different models.")
        if len({scan["device"] for scan in scans} - {None}) > 1:
            warnings.append("The scans come from different devices, which can differ in what they measure.")
        for number, scan in enumerate(scans, 1):
            warnings += [f"Visit {number}: {warning}" for warning in scan["warnings"]]
        return warnings


def _check_pair(first: Visit, second: Visit) -> None:
    one, other = first.measurements, second.measurements
    if first.folder.samefile(second.folder):
        raise InputError(f"{first.folder} is named twice.")
    patients = [fold(scan["patient"] or "") for scan in (one, other)]
    if patients[0] != patients[1] if all(patients) else _files_disagree(first, second):
        reason = "are of different patients"
    elif one["laterality"] != other["laterality"]:
        eyes = [scan["laterality"] or "unknown (see --laterality)" for scan in (one, other)]
        reason = f"are not of the same eye: one is {eyes[0]}, the other {eyes[1]}"
    elif _models_differ(first, second) and not (one["reviewed"] or other["reviewed"]):
        reason = "come from different models. Segment every visit with the same one"
    elif (one["region"] == "disc") != (other["region"] == "disc"):
        reason = "show different regions: only one is of the optic disc"
    elif first.field.oriented != second.field.oriented:
        reason = "cannot be laid over each other: only one scan gives its directions. Export both in one format"
    else:
        return
    raise InputError(f"{first.folder} and {second.folder} {reason}.")


def _files_disagree(first: Visit, second: Visit) -> bool:
    return _same_patient(first, second) is False


def _same_patient(first: Visit, second: Visit) -> bool | None:
    return same_patient(first.measurements["patient_key"], second.measurements["patient_key"])


def _models_differ(first: Visit, second: Visit) -> bool:
    return first.measurements["model"] != second.measurements["model"] or list(first.heights) != list(second.heights)


def difference(before: Any, after: Any) -> Any:
    """`after` less `before`, figure by figure through nested dictionaries."""
    if before is None or after is None:
        return None
    if isinstance(before, Mapping):
        return {key: difference(before[key], after[key]) for key in before}
    return round(after - before, NL.digits)
