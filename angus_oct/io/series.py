"""Which pictures of a folder are the B-scans of one volume, which are scans of their own, and which are none."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.geometry import numbered_steps
from angus_oct.io.looks import neighbour_fits, outline, resemblance
from angus_oct.io.paths import fold, numbers_in
from angus_oct.io.strays import Picture

# Of `resemblance`. Real neighbours score about 1, or 0.65 when a millimetre apart, and two eyes about 0.1.
UNLIKE, ALIKE, SURELY_ALIKE = 0.25, 0.4, 0.7
FEWEST_AMONG_OTHERS, FEWEST_AMONG_MANY = 3, 10
MOST_PAIRS = 12
COUNTS_PEOPLE = re.compile(r"(patient|subject|case|eye|normal)[\W_]*\d+$")


@dataclass
class SortedPictures:
    """`volumes` are keyed by the part of the name that their files share."""

    volumes: dict[str, list[Path]] = field(default_factory=dict)
    singles: list[Path] = field(default_factory=list)
    strays: list[Path] = field(default_factory=list)


def sort_pictures(files: Sequence[Path]) -> SortedPictures:
    """The files are in natural order. Of a volume, only a few are decoded."""
    pictures = [Picture(file) for file in files]
    series, strays = _all_series(pictures)
    in_series = {picture for members in series.values() for picture in members}
    strays |= {picture for picture in pictures if picture not in in_series and picture.is_stray}
    bscans = len(pictures) - len(strays)

    # In a collection of single B-scans, the few of one patient look alike too, but form no volume.
    alike = {name: members for name, members in series.items() if _may_stand(members, bscans) and _are_alike(members)}
    if 2 * sum(map(len, alike.values())) <= bscans:
        alike = {name: members for name, members in alike.items() if len(members) >= FEWEST_AMONG_MANY}
    stacked = {picture for members in alike.values() for picture in members}
    result = SortedPictures(volumes={name: [picture.file for picture in members] for name, members in alike.items()})
    for picture in (picture for picture in pictures if picture not in stacked):
        (result.strays if picture in strays or picture.is_stray else result.singles).append(picture.file)
    return result


def _all_series(pictures: list[Picture]) -> tuple[dict[str, list[Picture]], set[Picture]]:
    """Runs of pictures that share a size, and whose names differ in one number; and the runs that are masks."""
    spelled: dict[tuple[str, ...], list[Picture]] = {}
    for picture in pictures:
        if picture.pages == 1:
            spelled.setdefault(tuple(re.split(r"\d+", fold(picture.file.name))), []).append(picture)
    series, strays = {}, set()
    for name, members in (found for group in spelled.values() for found in _numbered(group)):
        members = _of_one_size(members)
        if _are_masks(members):
            strays.update(members)
            continue
        while members and members[0].is_photograph:  # converters number the fundus picture along with the B-scans
            members = members[1:]
        while members and members[-1].is_photograph:
            members = members[:-1]
        if len(members) > 1:
            series[name if name not in series else members[0].file.name] = members
    return series, strays


def _numbered(pictures: list[Picture]) -> Iterator[tuple[str, list[Picture]]]:
    """Names that differ in several numbers count B-scans with the last, unless another one counts better."""
    names = [re.split(r"(\d+)", picture.file.stem) for picture in pictures]
    choices = []
    for place in range(len(names[0]) - 2, 0, -2):
        groups: dict[tuple[int, ...], list[int]] = {}
        for index, parts in enumerate(names):
            groups.setdefault(tuple(int(parts[at]) for at in range(1, len(parts), 2) if at != place), []).append(index)
        choices.append((place, [group for group in groups.values() if len(group) > 1]))
    choices = [choice for choice in choices if choice[1]]
    if len(choices) > 1:
        choices.sort(key=lambda choice: not _are_alike([pictures[index] for index in max(choice[1], key=len)]))
    for place, runs in choices[:1]:
        for run in runs:
            members, parts = [pictures[index] for index in run], names[run[0]]
            if numbers_in([picture.file for picture in members]):
                sides = ("".join(side).strip(" _-.()") for side in (parts[:place], parts[place + 1 :]))
                yield "_".join(filter(None, sides)), members


def _of_one_size(pictures: list[Picture]) -> list[Picture]:
    """Those of the commonest size. A damaged B-scan fails its volume, and does not break it up."""
    sizes = Counter(picture.size for picture in pictures if picture.size)
    usual = max(sizes, key=sizes.__getitem__, default=None)
    return [picture for picture in pictures if picture.size in (usual, None)] if usual else []


def _are_masks(pictures: list[Picture]) -> bool:
    """The first one that is not blank tells."""
    return next((picture.is_mask for picture in pictures if picture.is_mask or not picture.is_blank), False)


def _may_stand(members: list[Picture], bscans: int) -> bool:
    """Beside other B-scans, a series needs more than two pictures, and few gaps in its numbers."""
    if len(members) == bscans:
        return True
    steps = numbered_steps(numbers_in([picture.file for picture in members]) or [0])
    return len(members) >= FEWEST_AMONG_OTHERS and steps[-1] < 1.5 * len(members)


def _are_alike(pictures: list[Picture]) -> bool:
    """Whether the neighbours look alike. Pairs in which nothing is seen, such as blinks, do not vote."""
    if all(picture.is_of_a_volume for picture in pictures):
        return True
    last = len(pictures) - 2
    spread = np.linspace(0, last, min(MOST_PAIRS, last + 1)).round().astype(int).tolist()
    outline_at = cache(lambda index: pictures[index].outline() if 0 <= index < len(pictures) else None)
    scores = {}
    for index in dict.fromkeys([0, last, last // 2, *spread]):
        if (score := _score(outline_at, index)) is not None:
            scores[index] = score
            if score < UNLIKE and 0 < index < last:
                return False
        if len(scores) == 3 and last >= MOST_PAIRS and min(scores.values()) > SURELY_ALIKE:
            return True  # `check_one_eye` sees the rest, once they are decoded anyway
    if not scores:
        return True
    needs_proof = len(scores) == 1 or COUNTS_PEOPLE.search(fold(pictures[0].file.stem))
    if needs_proof and np.median(list(scores.values())) < SURELY_ALIKE:
        return False
    return sum(score > ALIKE for score in scores.values()) > 0.7 * len(scores)


def _score(outline_at: Callable[[int], np.ndarray | None], index: int) -> float | None:
    """The resemblance of a picture and the next. One that is upside down, or spoilt, does not part a volume."""
    first, second = outline_at(index), outline_at(index + 1)
    if first is None or second is None or first.shape != second.shape:
        return None
    score = resemblance(first, second)
    if score > ALIKE:
        return score
    retries = [resemblance(first, second[:, ::-1])]
    for own, beyond in ((first, index + 2), (second, index - 1)):
        other = outline_at(beyond)
        retries += [] if other is None or other.shape != own.shape else [resemblance(own, other)]
    return max(retries) if max(retries) > SURELY_ALIKE else score


def check_one_eye(bscans: np.ndarray) -> list[str]:
    """Refuse stacked pictures in which one run of B-scans that look alike follows another. Gives the warnings."""
    warnings = [f"{len(bscans)} pictures were stacked into one volume, in the order of their numbers."]
    fits = np.maximum(*neighbour_fits(bscans))
    for index in np.flatnonzero(fits[1:-1] < 0.8 * np.minimum(fits[:-2], fits[2:])) + 1:
        before, last, first, after = map(outline, bscans[index - 1 : index + 3])
        across = max(resemblance(one, other) for one in (before, last) for other in (first, after))
        if across < ALIKE and min(resemblance(before, last), resemblance(first, after)) > SURELY_ALIKE:
            doubt = (
                f"pictures {index + 1} and {index + 2} do not look like neighbours in one eye. "
                "If a second scan starts there, give each a folder or a name of its own"
            )
            if across < UNLIKE:
                raise InputError(f"its {doubt}")
            warnings.append(f"The {doubt}.")
    return warnings
