"""Find how a scan lies in its file's array: beside other things, with its axes in another order, or upside down."""

from dataclasses import replace

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.header import Header, format_shape
from angus_oct.io.looks import (
    NO_RETINA,
    SMALLEST_SIDE,
    has_features,
    neighbour_fits,
    rescaled,
    retina_doubt,
    shrink,
    without_wedges,
)
from angus_oct.io.panels import find_window
from angus_oct.io.spacing import UNSET
from angus_oct.io.view import View
from angus_transforms.upright import uprightness

SAMPLES = 5
CLEARLY = 1.5  # times as long, or as coarse
# Of `uprightness`. Real B-scans score about 0.7, and no upright one was seen under 0.
SURELY_UPRIGHT, SURELY_UPSIDE_DOWN = 0.3, -0.2
FITS_BETTER = 0.03  # in correlation
AXIS_NAMES = ("first", "second", "third")


def find_view(stored: np.ndarray, header: Header, *, is_picture: bool) -> View:
    """The view that shows upright B-scans. Pixels in which no retina is seen are left as they are.

    Args:
        is_picture: whether the format is one in which programs save whole screens.
    """
    view = header.view or View(stored_shape=header.shape)
    if is_picture and view.window is None:
        view = replace(view, window=_window(stored))
    if view.window is None and not view.upside_down:
        view = replace(view, axes=_axes(stored, header, view.axes))
    still_upside_down = _upside_down(view.take(stored))
    return replace(view, upside_down=tuple(sorted({*view.upside_down} ^ {*still_upside_down})))


def describe(view: View) -> list[str]:
    """What was done, for a scan's warnings."""
    said, count = [], view.shape[2]
    if view.axes != (0, 1, 2):
        lateral, axial, _ = (AXIS_NAMES[axis] for axis in view.axes)
        said.append(f"The file's {lateral} axis is the lateral one and its {axial} the axial one, so it was turned.")
    if view.window:
        left, top, right, bottom = view.window
        said.append(f"The B-scan was found in columns {left + 1} to {right} and rows {top + 1} to {bottom}.")
    if len(view.upside_down) == count:
        said.append("The scan is stored upside down, and was turned over.")
    elif view.upside_down:
        numbers = ", ".join(str(index + 1) for index in view.upside_down[:8]) + ", ..." * (len(view.upside_down) > 8)
        said.append(f"{len(view.upside_down)} of {count} B-scans are stored upside down, and were turned: {numbers}.")
    return said


def _spread(count: int, samples: int = SAMPLES) -> list[int]:
    """Indices across a volume, the middle one first."""
    indices = {(2 * sample + 1) * count // (2 * samples) for sample in range(samples)}
    return sorted(indices, key=lambda index: abs(index - count // 2))


def _window(stored: np.ndarray) -> tuple[int, int, int, int] | None:
    """One window for all pages. Each page's own may be tighter, where its margins are empty."""
    pages = _spread(len(stored), 3)
    found = [window for page in pages if (window := find_window(stored[page]))]
    if 2 * len(found) < len(pages):
        return None
    lefts, tops, rights, bottoms = zip(*found, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _axes(stored: np.ndarray, header: Header, given: tuple[int, int, int]) -> tuple[int, int, int]:
    sizes = header.shape
    spacing = [None if mm == UNSET else mm for mm in header.info.spacing_mm]
    axial = _axial_axis(stored, given)
    # A cut across the B-scans shows a retina too, so only sizes and spacings tell the other two axes apart.
    lateral, across = (axis for axis in given if axis != axial)
    first, second = spacing[lateral], spacing[across]
    if first and second and max(first, second) > CLEARLY * min(first, second) and axial != given[1]:
        swap = first > second
    elif axial == given[1]:
        swap = not (first and second) and sizes[across] >= 2 * max(sizes[lateral], 64)
        swap = swap and _doubt(stored, (across, axial, lateral)) < NO_RETINA
    else:
        swap = sizes[across] > CLEARLY * sizes[lateral]
        if axial == given[2] and not swap and sizes[lateral] <= CLEARLY * sizes[across]:
            raise InputError(
                f"its size is {format_shape(sizes)}, and depth runs along the {AXIS_NAMES[axial]} axis, but nothing "
                "tells which of the others counts the B-scans; save it with the axes lateral, axial, B-scan"
            )
    axes = (across, axial, lateral) if swap else (lateral, axial, across)
    if axes != given:
        _check_spacing(spacing, axes, sizes)
    return axes


def _check_spacing(spacing: list[float | None], axes: tuple[int, int, int], sizes: tuple[int, int, int]) -> None:
    """An array that was transposed without its header would be measured with the wrong pixel size."""
    lateral, axial, _ = (spacing[axis] for axis in axes)
    finest = min(filter(None, spacing), default=None)
    too_few_columns = lateral and sizes[axes[2]] > 4 * sizes[axes[0]]
    if (axial and finest and axial > CLEARLY * finest) or too_few_columns:
        raise InputError(
            f"its axes seem swapped: the pixels show depth along the {AXIS_NAMES[axes[1]]} axis, but the header's "
            "spacing does not fit that. Save it with the axes, and the spacing, in the order lateral, axial, B-scan"
        )


def _axial_axis(stored: np.ndarray, given: tuple[int, int, int]) -> int:
    """The one along which the mean brightness changes the most, if sections then show a retina."""
    sizes = stored.shape[::-1]
    sample = without_wedges(stored[tuple(slice(None, None, -(-size // 48)) for size in stored.shape)].T)
    changes = [sample.mean(axis=tuple({0, 1, 2} - {axis})).std() for axis in range(3)]
    axial = max(given[::2], key=changes.__getitem__)
    if changes[axial] <= 0.7 * changes[given[1]]:
        return given[1]
    lateral, across = sorted({0, 1, 2} - {axial}, key=lambda axis: -sizes[axis])
    turned = _doubt(stored, (lateral, axial, across))
    if changes[axial] > 3 * changes[given[1]] and turned < 1:  # a cut along the layers can pass for a retina
        return axial
    return axial if turned < NO_RETINA and _doubt(stored, given) > max(1, 2 * turned) else given[1]


def _doubt(stored: np.ndarray, axes: tuple[int, int, int]) -> float:
    sections = (_section(stored, axes, index) for index in _spread(stored.T.shape[axes[2]], 3))
    return float(np.median([_section_doubt(section) for section in sections]))


def _section_doubt(section: np.ndarray) -> float:
    """A small patch of noise has some of a retina's traits by chance."""
    return retina_doubt(section) if min(section.shape) >= SMALLEST_SIDE and has_features(section) else np.inf


def _section(stored: np.ndarray, axes: tuple[int, int, int], index: int) -> np.ndarray:
    return np.ascontiguousarray(stored.T.transpose(axes).T[index])


def _upside_down(bscans: np.ndarray) -> tuple[int, ...]:
    """Neighbours tell where the volume may turn over, and each stretch between is judged as a whole."""
    if min(bscans.shape[1:]) < SMALLEST_SIDE:
        return ()
    fits = np.subtract(*neighbour_fits(bscans))
    starts = np.flatnonzero(fits < FITS_BETTER) + 1
    stretches = np.split(np.arange(len(bscans)), starts)
    scores = np.array([_uprightness(bscans, stretch) for stretch in stretches])
    signs = np.select([scores > SURELY_UPRIGHT, scores < SURELY_UPSIDE_DOWN], [1, -1])
    mirrored = np.flatnonzero(fits[starts - 1] < -FITS_BETTER)
    for before in [*mirrored, *mirrored[::-1]]:  # a stretch in doubt follows a neighbour whose mirror image it fits
        first, second = signs[before : before + 2]
        if (first or second) and not (first and second):
            unsure = before + bool(first)
            signs[unsure] = -(first + second) if scores[unsure] * (first + second) < 0 else 0
    for before in mirrored:
        if not signs[before : before + 2].any() and scores[before] * scores[before + 1] < 0:
            raise InputError(
                f"B-scan {starts[before] + 1} is upside down beside the one before it, but neither shows clearly "
                "which way is up. Save every B-scan with the vitreous at the top"
            )
    return tuple(int(index) for stretch, sign in zip(stretches, signs, strict=True) if sign < 0 for index in stretch)


def _uprightness(bscans: np.ndarray, stretch: np.ndarray) -> float:
    """0 where no retina is seen."""
    scores: list[float] = []
    for bscan in (bscans[index] for index in stretch[_spread(len(stretch))]):
        score = uprightness(rescaled(shrink(bscan, 128, 256)))
        if score > SURELY_UPRIGHT and not scores:
            return score
        if _section_doubt(bscan) < NO_RETINA:
            # A line at the border keeps a white wedge from being known as one, so the inner part must agree.
            inner = bscan[tuple(slice(side // 32, side - side // 32) for side in bscan.shape)]
            scores.append(score if score * uprightness(rescaled(shrink(inner, 128, 256))) > 0 else 0)
    return float(np.mean(scores)) if scores else 0.0
