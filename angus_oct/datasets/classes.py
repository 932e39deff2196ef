"""Turn the user's choice of classes into the label that each stored value of each mask gets."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from angus_oct.datasets.class_names import IGNORE, NO_LESIONS, SPELLINGS, meaning, plain_name
from angus_oct.datasets.mask_formats.drawing import COLOUR, format_values
from angus_oct.datasets.masks import MAX_LABEL, NOT_GRADED, Contents, MaskPath, is_paint
from angus_oct.errors import InputError

Chosen = dict[str, list[str]]
Named = dict[str, tuple[int, ...]]

logger = logging.getLogger(__name__)


def parse_classes(choice: str | Sequence[str] | None) -> Chosen:
    """Each class's name and the terms after its "=". The choice is a list, or text with commas or spaces."""
    return {name: terms for name, terms in _entries(choice).items() if meaning(name) != IGNORE}


def parse_ignored(choice: str | Sequence[str] | None) -> list[str]:
    """The terms after "ignore=", which is no class but marks what was not graded."""
    return [term for name, terms in _entries(choice).items() if meaning(name) == IGNORE for term in terms or [name]]


def ungraded_values(ignored: list[str], named: Named | None) -> set[int]:
    """The stored values that mean "not graded" in every mask that does not name its own."""
    meanings = {IGNORE, *map(meaning, ignored)}
    listed = {value for name, values in (named or {}).items() if meaning(name) in meanings for value in values}
    return listed | {value for value in map(_number, ignored) if value}


def select_classes(
    chosen: Chosen, *, ignored: list[str], named: Named | None, masks: Mapping[MaskPath, Contents]
) -> tuple[list[str], dict[MaskPath, dict[int, int]]]:
    """The chosen classes, or all if none is chosen, and for each mask the label of its stored values.

    Args:
        chosen: from `parse_classes`.
        ignored: from `parse_ignored`.
        named: the dataset's own names for its values, if it has any. A mask's own names come before them.
    """
    if reserved := [name for name in chosen if meaning(name) in NO_LESIONS]:
        raise InputError(f"The class name {reserved[0]} is reserved; give the class another, as in lesion=1")
    listed = {plain_name(name): values for name, values in (named or {}).items()}
    ungraded = ungraded_values(ignored, listed)
    bare = {path: _bare_values(mask, ungraded) for path, mask in masks.items() if not mask.names}
    present = sorted({value for values in bare.values() for value in values})
    in_masks = {meaning(name): value for mask in masks.values() for value, name in mask.names.items()}
    known = list(dict.fromkeys([*listed, *sorted(in_masks, key=in_masks.__getitem__)]))

    by_position = not listed and not any(chosen.values()) and bool(present or not known)
    if by_position and known and not chosen:
        path = next(path for path, values in bare.items() if values)
        raise InputError(f"{path} does not name its classes, as other masks do; give them with --classes")
    chosen = chosen or _all_classes(known, present)
    if not known and any(chosen.values()) and (without := [name for name, terms in chosen.items() if not terms]):
        raise InputError(f"Give a value to every class or to none: {without[0]} has none")
    classes = [
        _Class.of(name, terms, label=label, listed=listed, known=known, by_position=by_position)
        for label, (name, terms) in enumerate(chosen.items(), 1)
    ]
    _check_distinct(classes)
    if by_position:
        _check_positions(classes, bare=bare, masks=masks)

    accounted = _accounted(len(classes), present, listed=listed, by_position=by_position)
    paints = [value for value in present if is_paint(value) and value not in accounted]
    if accounted == {1} and len(paints) == 1 and all(len(values) <= 1 for values in bare.values()):
        classes[0].values.append(paints[0])
        accounted.add(paints[0])
    _check_palettes(classes, {path: masks[path] for path in bare}, present=present)
    not_graded = _Class.of(IGNORE, ignored, label=NOT_GRADED, listed=listed, known=[*known, IGNORE], by_position=False)
    not_graded.meanings.append(IGNORE)
    not_graded.values.extend(ungraded)

    labels = {path: _labels(path, mask, [not_graded, *classes]) for path, mask in masks.items()}
    _check_unknown(classes, labels, masks=masks, accounted=accounted, is_explicit=not listed and not by_position)
    _warn(classes, labels, masks=masks, rest=not listed)
    return list(chosen), {path: masks[path].with_overlaps(labels[path]) for path in masks}


@dataclass(frozen=True, kw_only=True)
class _Class:
    """What a chosen class stands for.

    Attributes:
        meanings: the names that it has in masks with names.
        values: its stored values, shades and colours in all others.
        given: those that the user gave, which also pick a segment that is called otherwise.
    """

    name: str
    label: int
    meanings: list[str]
    values: list[int]
    given: list[int]

    @classmethod
    def of(cls, name: str, terms: list[str], *, label: int, listed: Named, known: list[str], by_position: bool) -> Self:
        if by_position:
            return cls(name=name, label=label, meanings=[meaning(name)], values=[label], given=[])
        terms = terms or [name]
        given = [number for number in map(_number, terms) if number]
        meanings = [meaning(term) for term in terms if not _number(term)]
        for term in set(meanings) - set(map(meaning, known)):
            if not known or term.isdecimal():
                raise InputError(f"A class's value is a whole number from 1 or a colour such as #ff0000, not {term!r}")
            raise InputError(
                f"The dataset has no class {term}. Choose among {', '.join(known)}, or join them as NAME=VALUE+VALUE"
            )
        for value in given if listed and name != IGNORE else ():
            if value <= MAX_LABEL and not any(value in values for values in listed.values()):
                raise InputError(f"The dataset has no label {value}. Its classes are {', '.join(known)}")
        values = [value for other, values in listed.items() if meaning(other) in meanings for value in values]
        return cls(name=name, label=label, meanings=meanings or [meaning(name)], values=values + given, given=given)


def _entries(choice: str | Sequence[str] | None) -> Chosen:
    entries = re.split(r"[,\s]+", choice) if isinstance(choice, str) else ",".join(map(str, choice or ())).split(",")
    chosen: Chosen = {}
    for entry in filter(None, (entry.strip("[]()'\" ") for entry in entries)):
        text, equals, terms = entry.partition("=")
        name = plain_name(text)
        if not name or name.isdecimal() or (equals and not all(terms.split("+"))):
            raise InputError(f"A class is given as NAME or NAME=VALUE[+VALUE], not {entry!r}")
        if name in chosen:
            raise InputError(f"The class {name} is given twice")
        chosen[name] = terms.split("+") if equals else []
    return chosen


def _number(term: str) -> int | None:
    term = term.strip().lower()
    if not re.fullmatch(r"#[0-9a-f]{6}", term):
        return int(term) if term.isdecimal() else None
    if term[1:3] == term[3:5] == term[5:]:
        return int(term[1:3], 16) or 255  # black on white is read as white on black
    return COLOUR + int(term[1:], 16)


def _bare_values(mask: Contents, ungraded: set[int]) -> list[int]:
    return [value for value in mask.values if value not in ungraded and _shown(mask, value) not in ungraded]


def _shown(mask: Contents, value: int) -> int:
    """The shade or colour of a palette index, where it cannot be mistaken for an index."""
    return shown if (shown := mask.palette.get(value, 0)) > MAX_LABEL else value


def _all_classes(known: list[str], present: list[int]) -> Chosen:
    if known:
        return {name: [] for name in known if meaning(name) not in NO_LESIONS}
    count = max((value for value in present if value <= MAX_LABEL), default=1)
    return {"lesion": []} if count == 1 else {f"label{value + 1}": [] for value in range(count)}


def _accounted(count: int, present: list[int], *, listed: Named, by_position: bool) -> set[int]:
    """The values that a mask without names may hold, chosen or not."""
    if not by_position:
        return {value for name, values in listed.items() if meaning(name) != IGNORE for value in values}
    while count + 1 in present:  # further classes, as opposed to a stray value
        count += 1
    return set(range(1, count + 1))


def _labels(path: MaskPath, mask: Contents, classes: list[_Class]) -> dict[int, int]:
    labels = {}
    for value in mask.values:
        name = meaning(mask.names.get(value, ""))
        if not mask.names:
            owners = [one for one in classes if value in one.values or _shown(mask, value) in one.values]
        elif not (owners := [one for one in classes if name in one.meanings]):
            owners = [one for one in classes if value in one.given]
            if owners and name in SPELLINGS and owners[0].label != NOT_GRADED and meaning(owners[0].name) in SPELLINGS:
                raise InputError(
                    f"{path}: the mask calls the value {value} {name}, not {owners[0].name}. Choose its classes by name"
                )
            if not name and value == NOT_GRADED:
                owners = owners or classes[:1]
        if owners:
            labels[value] = owners[0].label
    return labels


def _check_distinct(classes: list[_Class]) -> None:
    owners: dict[str, str] = {}
    for one in classes:
        values = [f"value {format_values([value])}" for value in one.values]
        for term in values + [f"class {name}" for name in one.meanings]:
            if owners.setdefault(term, one.name) != one.name:
                raise InputError(f"The {term} is in both {owners[term]} and {one.name}")


def _check_positions(
    classes: list[_Class], *, bare: Mapping[MaskPath, list[int]], masks: Mapping[MaskPath, Contents]
) -> None:
    """An editor drops the names from a mask that it saves, but the masks beside it still tell what its values are."""
    for one in classes:
        names = {meaning(mask.names[one.label]) for mask in masks.values() if one.label in mask.names}
        path = next((path for path, values in bare.items() if one.label in values), None)
        if path and names and meaning(one.name) not in names:
            raise InputError(
                f"{path} does not name its classes. Its value {one.label} would be {one.name}, but other masks call "
                f"it {' or '.join(sorted(names))}. Say which value is which class with --classes NAME=VALUE"
            )


def _check_palettes(classes: list[_Class], masks: Mapping[MaskPath, Contents], *, present: list[int]) -> None:
    """Programs that shrink PNG files renumber palettes, after which an index no longer tells the class."""
    by_colour = all(value > MAX_LABEL for one in classes for value in one.values)
    if by_colour or (len(present) <= 1 and len(classes) <= 1):
        return
    palette: dict[int, int] = {}
    for path, mask in masks.items():
        for index, colour in mask.palette.items():
            if palette.setdefault(index, colour) != colour:
                raise InputError(
                    f"{path}: palette index {index} is {format_values([colour])} here but "
                    f"{format_values([palette[index]])} in another mask. Give the classes by colour, as in "
                    "--classes 'irf=#ff0000', or save the masks with one palette"
                )


def _check_unknown(
    classes: list[_Class],
    labels: Mapping[MaskPath, dict[int, int]],
    *,
    masks: Mapping[MaskPath, Contents],
    accounted: set[int],
    is_explicit: bool,
) -> None:
    has_values = any(one.given for one in classes)
    for path, mask in masks.items():
        allowed = set(mask.names) if mask.names else accounted
        if (unknown := set(mask.values) - labels[path].keys() - allowed) and not (is_explicit and has_values):
            hint = f", and what was not graded with ignore={NOT_GRADED}" if NOT_GRADED in unknown else ""
            raise InputError(
                f"{path}: unknown label values {format_values(unknown)}; the mask holds "
                f"{format_values([0, *mask.values])} and the classes are {', '.join(one.name for one in classes)}. "
                f"Correct the mask, or say which value is which class with --classes NAME=VALUE[+VALUE]{hint}"
            )


def _warn(
    classes: list[_Class], labels: Mapping[MaskPath, dict[int, int]], *, masks: Mapping[MaskPath, Contents], rest: bool
) -> None:
    left = {
        mask.names.get(value) or format_values([_shown(mask, value)])
        for path, mask in masks.items()
        for value in set(mask.values) - labels[path].keys()
        if meaning(mask.names.get(value, "")) not in NO_LESIONS
    }
    if rest and left:
        logger.warning("Mask values that belong to no chosen class count as background: %s", ", ".join(sorted(left)))
    used = {label for of_mask in labels.values() for label in of_mask.values()}
    for one in classes:
        if one.label not in used:
            stored = f" (value {format_values(one.values)})" if one.values else ""
            logger.warning("No mask holds the class %s%s", one.name, stored)
    for path, mask in masks.items():
        rivals = {value: {labels[path].get(part) for part in parts} - {None} for value, parts in mask.overlaps.items()}
        shared = [value for value, found in rivals.items() if len(found) > 1 and NOT_GRADED not in found]
        if count := sum(mask.counts.get(value, 0) for value in shared):
            logger.warning("%s: %d pixels lie in segments that overlap, and count as the smaller one", path, count)
