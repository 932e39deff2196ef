"""Decides which folder is each scan's. A result keeps its name, and never gives way to another scan's."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError
from angus_oct.io.identity import same_patient
from angus_oct.io.paths import fold
from angus_oct.io.reading import read_header
from angus_oct.io.source import ScanSource, StudyEntry
from angus_oct.quantify.record import read_measurements
from angus_oct.results.edits import REVIEW, has_users_labels
from angus_oct.results.folders import check_not_mixed, finish_move, in_transit, read_results, result_folders, set_aside
from angus_oct.results.record import (
    MEASUREMENTS,
    RECORD,
    Record,
    entry_of,
    fingerprint,
    location,
    origins,
    read_record,
    with_row,
    write_record,
)

HELD = (
    "the folder of this name holds the result of another scan, patient or visit. Give this scan a name of its own, "
    "by its file or in a study list, or remove that folder if it was a mistake"
)
TAKEN = (
    "its result cannot be renamed to {}, as another result or folder has that name. Give this scan a name of its own, "
    "or remove that folder if it was a mistake"
)

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Claim:
    """A scan and its place in the output folder.

    Attributes:
        source: after `claim_folders`, under the name of its folder.
        earlier: the name of the result that it already has.
        refusal: why it can have none here, or none by its name.
        is_listed: whether this run has it from a study list.
    """

    source: ScanSource
    earlier: str | None = None
    refusal: str | None = None
    is_listed: bool = False

    @cached_property
    def content(self) -> str | None:
        """The scan's fingerprint, or None if its files cannot be read."""
        with suppress(OSError):
            return fingerprint(self.source) if self.source.files else None
        return None

    @property
    def listed_name(self) -> str | None:
        return self.source.entry.name if self.source.entry else None


def claim_folders(sources: Sequence[ScanSource], output_dir: Path, recipe: dict[str, Any]) -> list[Claim]:
    """Give each scan its folder, and move the results that a changed scan or a changed list has outdated.

    A run whose `recipe` does not belong in the folder is refused before anything is moved.
    """
    results = read_results(output_dir)
    records = {name: record for name, record in results.items() if record}
    claims = [Claim(source=source, is_listed=bool(source.entry and source.entry.line)) for source in sources]
    free = dict(records)
    _match(claims, free, "origin", lambda claim, name: claim.content == records[name]["input"])
    _match(claims, free, "input", lambda claim, name: name == claim.source.name or _has_moved(records[name]))
    _match(claims, free, "origin", lambda claim, name: _is_same_scan(claim, output_dir / name) is not False)
    check_not_mixed(output_dir, results.keys() - free.keys(), recipe)

    copies = [folder.name for folder in result_folders(output_dir) if folder.name not in results]
    for name in copies:
        logger.info("%s is a copy of another result. It stays as it is, and is in no table", output_dir / name)
    for claim in claims:
        if claim.earlier:
            _take_over(claim, output_dir / claim.earlier, records[claim.earlier])
    _assign_names(claims, output_dir, records, held={*free, *copies})
    for claim in claims:
        if claim.source.name in results and claim.source.name not in records:
            set_aside(output_dir / claim.source.name, f"its {RECORD} is damaged, so nothing tells whose it is")
    _rename(claims, output_dir)
    for claim in claims:
        if claim.earlier == claim.source.name:
            _note_row(claim, output_dir / claim.earlier, records[claim.earlier])
    return claims


def _match(claims: list[Claim], free: dict[str, Record], key: str, fits: Callable[[Claim, str], bool]) -> None:
    """Give each scan that has no result yet one with the same `key` that fits. Those of one name go together first."""
    names = defaultdict(list)
    for name, record in free.items():
        names[record[key]].append(name)
    waiting = [claim for claim in claims if not claim.earlier] if free else []
    for claim in sorted(waiting, key=lambda claim: claim.source.name not in free):
        values = origins(claim.source) if key == "origin" else [claim.content]
        candidates = [name for value in values for name in names.get(value, ()) if name in free]
        candidates.sort(key=lambda name: name != claim.source.name)
        if name := next((name for name in candidates if fits(claim, name)), ""):
            claim.earlier = name
            del free[name]


def _has_moved(record: Record) -> bool:
    """If the result's own scan is still there, one with the same content elsewhere is a second one."""
    path = location(record)
    return path is None or not path.exists()


def _is_same_scan(claim: Claim, folder: Path) -> bool | None:
    """Whether a file that has changed still holds a result's scan, or None if nothing tells."""
    listed = entry_of(read_record(folder) or {})
    if listed and listed.name and claim.listed_name not in (None, listed.name):
        return False
    same = True if listed and listed.name and claim.listed_name else None
    with suppress(InputError):
        now, then = read_header(claim.source).info, read_measurements(folder / MEASUREMENTS)
        patient = same_patient(now.patient_key, then["patient_key"])
        time = now.acquired == then["acquired"] if now.acquired and then["acquired"] else None
        if listed and listed.date and not time:  # the stored date is the list's
            time = None
        eyes = {now.laterality, then["laterality"]} if "laterality" not in then["overridden"] else set()
        if False in (patient, time) or {"L", "R"} <= eyes:
            return False
        same = (patient and time) or same
    return same


def _take_over(claim: Claim, folder: Path, record: Record) -> None:
    if claim.content == record["input"]:
        claim.source = replace(claim.source, entry=claim.source.entry or entry_of(record))
    elif claim.content is None:  # a drive that is not plugged in outdates nothing
        return
    elif has_users_labels(folder) or (folder / REVIEW).exists():
        set_aside(folder, "its scan has changed, so what was reviewed may no longer fit")
    elif not _is_same_scan(claim, folder):
        set_aside(folder, "its scan has changed, and may now be another patient's")


def _was_renamed(claim: Claim, name: str, record: Record) -> bool:
    """Whether the user now calls a result's scan otherwise: in the list, or by moving it to another patient's folder.

    A name that only has more or fewer of the folders above is not another.
    """
    listed = entry_of(record)
    if claim.listed_name or (listed and listed.name):
        return claim.listed_name not in (None, listed and listed.name)
    shorter, longer = sorted((f"_{name}", f"_{claim.source.name}"), key=len)
    return bool((path := location(record)) and not path.exists() and not longer.endswith(shorter))


def _assign_names(claims: list[Claim], output_dir: Path, records: dict[str, Record], *, held: set[str]) -> None:
    others, of_results = set(map(fold, held)), set(map(fold, records))
    names: dict[int, str] = {}
    for index, claim in enumerate(claims):
        if not claim.earlier:
            continue
        wanted = claim.source.name
        if not _was_renamed(claim, claim.earlier, records[claim.earlier]):
            names[index] = claim.earlier
        elif fold(wanted) in others or (fold(wanted) not in of_results and (output_dir / wanted).exists()):
            names[index], claim.refusal = claim.earlier, TAKEN.format(wanted)
    kept = {fold(name) for name in names.values()}
    taken = kept | others | {fold(claim.source.name) for index, claim in enumerate(claims) if index not in names}
    counters: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for index, claim in enumerate(claims):
        name = names.get(index, claim.source.name)
        if index not in names and fold(name) in kept:
            stem = claim.listed_name or name
            name = next(one for number in counters[stem] if fold(one := f"{stem}-{number}") not in taken)
            taken.add(fold(name))
        elif index not in names and fold(name) in others:
            name, claim.refusal = f"{name} (scan {(claim.content or 'missing')[:7]})", HELD
        claim.source = replace(claim.source, name=name)


def _rename(claims: list[Claim], output_dir: Path) -> None:
    """In two steps, since a list that had the eyes the wrong way round makes two results swap their names."""
    renamed = [claim for claim in claims if claim.earlier not in (None, claim.source.name)]
    for claim in renamed:
        old, name = claim.earlier, claim.source.name
        if old and (record := read_record(output_dir / old)):
            moving = (output_dir / old).rename(in_transit(output_dir / name))
            record = with_row(record, claim.source.entry)
            write_record(moving, record | {"name": name, "incomplete": True})  # its files still show the old name
            logger.info("%s is now %s, like its scan", old, name)
    for claim in renamed:
        finish_move(output_dir / claim.source.name)


def _note_row(claim: Claim, folder: Path, record: Record) -> None:
    """Before the work, which may fail or be killed. A refused result keeps its listed name, to be renamed later."""
    entry = claim.source.entry
    if entry and claim.refusal:
        entry = replace(entry, name=(entry_of(record) or StudyEntry()).name)
    if (noted := with_row(record, entry)) != record and folder.exists():
        write_record(folder, noted)
