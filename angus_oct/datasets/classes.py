"""Turn the user's choice of classes into the stored mask values that each stands for."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from angus_oct.datasets.image_masks import COLOUR
from angus_oct.datasets.masks import MAX_LABEL, format_values, is_paint
from angus_oct.errors import InputError

SYNONYMS = {"irc": "irf"}
RESERVED = ("anomaly", "background")

Classes = dict[str, tuple[int, ...]]

logger = logging.getLogger(__name__)


def parse_classes(choice: str | Sequence[str] | None) -> dict[str, list[str]]:
    """Each class's name and the terms after its "=". The choice is a list, or text with commas or spaces."""
    entries = re.split(r"[,\s]+", choice) if isinstance(choice, str) else ",".join(map(str, choice or ())).split(",")
    chosen: dict[str, list[str]] = {}
    for entry in filter(None, (entry.strip("[]()'\" ") for entry in entries)):
        text, equals, terms = entry.partition("=")
        name = _plain(text)
        if not name or name.isdecimal() or (equals and not all(terms.split("+"))):
            raise InputError(f"A class is given as NAME or NAME=VALUE[+VALUE], not {entry!r}")
        if name in chosen:
            raise InputError(f"The class {name} is given twice")
        chosen[name] = terms.split("+") if equals else []
    return chosen


def select_classes(
    chosen: dict[str, list[str]], *, named: Classes | None, found: Mapping[Path, Sequence[int]]
) -> Classes:
    """The stored values of each chosen class, or of every class if none is chosen.

    Args:
        chosen: from `parse_classes`.
        named: the dataset's own names for its values, if it has any.
        found: the values other than 0 in each mask.
    """
    present = sorted({value for values in found.values() for value in values})
    if named is not None:
        known = {_plain(name): values for name, values in named.items()}
        classes = {name: _values(terms or [name], known) for name, terms in chosen.items()} or dict(known)
        accounted = {value for values in known.values() for value in values}
    elif any(chosen.values()):
        if bare := [name for name, terms in chosen.items() if not terms]:
            raise InputError(f"Give a value to every class or to none: {bare[0]} has none")
        classes = {name: _values(terms, {}) for name, terms in chosen.items()}
        accounted = set(present)
    else:
        count = max((value for value in present if value <= MAX_LABEL), default=1)
        names = list(chosen) or (["lesion"] if count == 1 else [f"label{value + 1}" for value in range(count)])
        classes = {name: (value,) for value, name in enumerate(names, 1)}
        accounted = set(range(1, len(names) + 1))
        while max(accounted) + 1 in present:  # further classes, as opposed to a stray value
            accounted.add(max(accounted) + 1)

    paints = [value for value in present if is_paint(value) and value not in accounted]
    if accounted == {1} and len(paints) == 1 and all(len(values) <= 1 for values in found.values()):
        classes = {name: (*values, paints[0]) for name, values in classes.items()}
        accounted.add(paints[0])
    _check(classes, accounted=accounted, found=found)

    selected = {value for values in classes.values() for value in values}
    if named is None and (rest := set(present) - selected):
        logger.warning("Mask values that belong to no chosen class count as background: %s", format_values(rest))
    for name, values in classes.items():
        if not set(values) & set(present):
            logger.warning("No mask holds the class %s (value %s)", name, format_values(values))
    return classes


def _plain(name: str) -> str:
    name = "_".join(name.lower().split())
    return SYNONYMS.get(name, name)


def _values(terms: list[str], known: Classes) -> tuple[int, ...]:
    values: list[int] = []
    for term in map(_plain, terms):
        if term in known:
            values += known[term]
        elif term.isdecimal() and int(term) > 0:
            if known and not any(int(term) in named for named in known.values()):
                raise InputError(f"The dataset has no label {term}. Its classes are {', '.join(known)}")
            values.append(int(term))
        elif re.fullmatch(r"#[0-9a-f]{6}", term):
            is_grey = term[1:3] == term[3:5] == term[5:]
            values.append(int(term[1:3], 16) if is_grey else COLOUR + int(term[1:], 16))
        elif known:
            raise InputError(
                f"The dataset has no class {term}. Choose among {', '.join(known)}, or join them as NAME=VALUE+VALUE"
            )
        else:
            raise InputError(f"A class's value is a whole number from 1 or a colour such as #ff0000, not {term!r}")
    return tuple(dict.fromkeys(values))


def _check(classes: Classes, *, accounted: set[int], found: Mapping[Path, Sequence[int]]) -> None:
    owners: dict[int, str] = {}
    for name, values in classes.items():
        if name in RESERVED:
            raise InputError(f"The class name {name} is reserved; give the class another, as in lesion=1")
        for value in values:
            if owners.setdefault(value, name) != name:
                raise InputError(f"The value {format_values([value])} is in both {owners[value]} and {name}")
    for path, stored in found.items():
        if unknown := set(stored) - accounted:
            raise InputError(
                f"{path}: unknown label values {format_values(unknown)}; the mask holds {format_values([0, *stored])} "
                f"and the classes are {', '.join(classes)}. Correct the mask, or say which value is which class "
                "with --classes NAME=VALUE[+VALUE]"
            )
