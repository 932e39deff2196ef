"""Sorts a cohort's results by eye, and lays each eye's visits out as the rows of one long table."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.identity import protected_key
from angus_oct.io.naming import EYES, safe_name
from angus_oct.io.paths import fold, one_spelling
from angus_oct.io.source import StudyEntry
from angus_oct.io.tables import as_typed
from angus_oct.quantify import noise
from angus_oct.quantify.columns import figure_columns
from angus_oct.quantify.comparison import Comparison
from angus_oct.quantify.record import field_of, read_measurements
from angus_oct.results.record import LABELS, MEASUREMENTS, Record, entry_of, is_outdated
from angus_oct.results.summary import OUTDATED_ROW, Failure

CENTRAL_THICKNESS = "thickness_C0_um"

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Scan:
    """What the long table says of a result or a failure before any comparison. `fault` is why it can be in none."""

    folder: Path
    entry: StudyEntry
    patient: str | None = None
    laterality: str | None = None
    region: str | None = None
    date: str | None = None
    fault: str | None = None

    def row(self, fault: str | None = None) -> Row:
        fault = self.fault or fault
        row = {"patient": self.patient, "laterality": self.laterality, "visit": self.entry.visit, "date": self.date}
        return row | {"name": self.folder.name, "status": "failed" if fault else "ok", "error": fault}

    def listed(self, *, taken: Collection[str]) -> Row:
        """The list's further columns, beside those of ours that are `taken`."""
        return {f"list_{key}" if key in taken else key: as_typed(text) for key, text in self.entry.columns}


@dataclass(kw_only=True)
class Eye:
    """One eye's scans of one region, in the order of their study list. `name` is that of its comparison's folder."""

    name: str
    scans: list[Scan] = field(default_factory=list)
    left_out: list[Scan] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        visits = Counter(scan.entry.visit for scan in self.scans if scan.entry.visit)
        twice = [f"There is more than one scan of the visit {visit}." for visit, count in visits.items() if count > 1]
        return [f"{scan.folder.name} is left out: {scan.fault}." for scan in self.left_out] + twice


def sort_by_eye(
    output_dir: Path, results: Mapping[str, Record | None], *, failures: Mapping[str, Failure], order: Sequence[str]
) -> tuple[list[Eye], list[Scan]]:
    """The eyes, and the scans that can be compared with no other.

    Args:
        failures: of the scans that have no result which holds, by name.
        order: the names, as the study lists have them.
    """
    scans = [_scan(output_dir / name, results.get(name), failures.get(name)) for name in sorted({*results, *failures})]
    patients, visits = one_spelling(one.patient for one in scans), one_spelling(one.entry.visit for one in scans)
    scans = [
        replace(scan, patient=patients.get(scan.patient), entry=replace(scan.entry, visit=visits.get(scan.entry.visit)))
        for scan in scans
    ]
    places = {name: place for place, name in enumerate(order)}
    scans.sort(key=lambda scan: (places.get(scan.folder.name, -1), scan.entry.line))
    eyes: dict[tuple[str, ...], Eye] = {}
    names: set[str] = set()
    for scan in scans:
        if not scan.fault:
            if (parts := _eye_of(scan)) not in eyes:
                name = safe_name("_".join(parts))
                eyes[parts] = Eye(name=f"{name}-{len(eyes)}" if fold(name) in names else name)
                names.add(fold(name))
            eyes[parts].scans.append(scan)
    left_out = [scan for scan in scans if scan.fault]
    for scan in left_out:
        sides = [EYES[scan.laterality]] if scan.laterality in EYES else EYES.values()
        regions = [_eye_of(scan)[2:]] if scan.region else [(), ("disc",)]
        for parts in ((scan.patient or "", side, *region) for side in sides for region in regions):
            if parts in eyes:
                eyes[parts].left_out.append(scan)
    return sorted(eyes.values(), key=lambda eye: eye.name), left_out


def visit_rows(eye: Eye, comparison: Comparison, figures: Mapping[str, Any]) -> Iterator[Row]:
    """A row for each visit: its figures, their change since the first, and whether the main ones exceed the noise."""
    scans = {scan.folder: scan for scan in eye.scans}
    first, start = figure_columns(figures["visits"][0]), scans[comparison.visits[0].folder].date
    step_mm = max(visit.measurements["spacing_mm"][2] for visit in comparison.visits)
    for number, (visit, measured) in enumerate(zip(comparison.visits, figures["visits"], strict=True), 1):
        scan, columns = scans[visit.folder], figure_columns(measured)
        days = (date.fromisoformat(scan.date) - date.fromisoformat(start)).days if scan.date and start else None
        changes = {key: _difference(first.get(key), value) for key, value in columns.items()}
        limits: dict[str, float | None] = {CENTRAL_THICKNESS: noise.thickness_noise_um()}
        for name in comparison.classes:
            mean = sum(one["classes"][name]["volume_nl"] for one in (figures["visits"][0], measured)) / 2
            limits[f"{name}_volume_nl"] = noise.volume_noise_nl(name, mean, step_mm=step_mm)
        row = scan.row() | {"visit_number": number, "days": days, "comparison": eye.name}
        row |= {key: measured[key] for key in ("corrected", "reviewed")}
        for key, limit in limits.items():
            change = changes.get(key)
            beyond = None if number == 1 or change is None or limit is None else abs(change) > limit
            row |= {key: columns.get(key), f"{key}_change": change, f"{key}_beyond_noise": beyond}
        row |= columns | {f"{key}_change": change for key, change in changes.items()}
        row["warnings"] = " ".join(figures["warnings"])
        yield row


def _eye_of(scan: Scan) -> tuple[str, ...]:
    return scan.patient or "", EYES.get(scan.laterality or "", ""), *(["disc"] if scan.region == "disc" else [])


def _scan(folder: Path, record: Record | None, failure: Failure | None) -> Scan:
    entry, fault = entry_of(record or {}) or (failure and failure.entry) or StudyEntry(), failure and failure.cause
    listed = Scan(folder=folder, entry=entry, patient=entry.patient, laterality=entry.laterality, date=entry.date)
    if (fault and not record) or is_outdated(record or {}):
        return replace(listed, fault=fault or OUTDATED_ROW)
    try:
        measured = read_measurements(folder / MEASUREMENTS)
        has_volumes = field_of(measured) is not None
    except (InputError, LookupError, TypeError):
        return replace(listed, fault=f"its {MEASUREMENTS} is damaged or missing")
    patient = measured["patient"] or protected_key(measured["patient_key"])
    faults = {
        "its patient is unknown; give it in a study list": patient,
        "its eye is unknown; give it in a study list": measured["laterality"],
        "it has no volumes, as it is not a raster of known spacing": has_volumes,
        f"its {LABELS} is missing": (folder / LABELS).exists(),
    }
    return Scan(
        folder=folder,
        entry=entry,
        patient=patient,
        laterality=measured["laterality"],
        region=measured["region"],
        date=(measured["acquired"] or "")[:10] or None,
        fault=fault or next((text for text, known in faults.items() if not known), None),
    )


def _difference(before: float | None, after: float | None) -> float | None:
    return None if before is None or after is None else round(after - before, 4)
