"""Find the B-scan in a picture that also shows the fundus, a frame or text.

Plain B-scans have flat margins too, from clipping and from registration. So nothing is cut off for being flat: each
step removes something that no B-scan has, and the search ends when none is left.
"""

from typing import NamedTuple

import numpy as np

from angus_oct.errors import InputError
from angus_oct.io.looks import NO_RETINA, photograph_doubt, retina_doubt

# In grey levels of 255.
FLAT = 6
NEARLY_FLAT = 14  # JPEG rings beside an edge
DISTINCT = 30
INK = 80

SMALLEST_PANEL = 64
FRINGE = 10  # the lines at a cut that may still be frame
SEAM_CONTRAST = 4
SCALE_BAR = 80  # columns of ink; less may be burnt into the B-scan
MOST_CUTS = 12


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def of(self, picture: np.ndarray) -> np.ndarray:
        return picture[self.top : self.bottom, self.left : self.right]

    def lines(self, picture: np.ndarray, axis: int) -> np.ndarray:
        """Its rows (axis 0) or its columns."""
        return self.of(picture).T if axis else self.of(picture)

    def part(self, axis: int, start: int, stop: int) -> "Box":
        if axis:
            return self._replace(left=self.left + int(start), right=self.left + int(stop))
        return self._replace(top=self.top + int(start), bottom=self.top + int(stop))

    @property
    def is_large(self) -> bool:
        return min(self.right - self.left, self.bottom - self.top) >= SMALLEST_PANEL


def find_window(picture: np.ndarray) -> Box | None:
    """Where the B-scan lies in a grey (rows, columns) picture. `None` if it fills it, or if there is none."""
    if picture.dtype != np.uint8:
        picture = ((picture - picture.min()) * (255 / (np.ptp(picture) or 1))).astype(np.uint8)
    whole = Box(0, 0, *picture.shape[::-1])
    window = _narrowed(picture, whole)
    if window == whole or not window.is_large:
        return None
    window = _without_fringe(picture, window)
    return window if retina_doubt(window.of(picture)) < NO_RETINA else None


def _narrowed(grey: np.ndarray, box: Box) -> Box:
    for _ in range(MOST_CUTS):
        steps = (_at_strips, 0), (_at_strips, 1), (_at_gutters, 0), (_at_gutters, 1), (_at_seam, 1), (_at_seam, 0)
        cuts = (cut(grey, box, axis) for cut, axis in steps)
        inner = box.is_large and (_in_frame(grey, box) or next((cut for cut in cuts if cut != box), None))
        if not inner:
            break
        box = inner
    return box


def _in_frame(grey: np.ndarray, box: Box) -> Box | None:
    """Inside a border of one shade."""
    pixels = box.of(grey)
    ring = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    if np.ptp(ring) > FLAT:
        return None
    shade = int(np.median(ring))
    sides = pixels.T, pixels, pixels.T[::-1], pixels[::-1]
    margins = [_margin(lines, shade) for lines in sides]
    if margins[0] == len(sides[0]):
        return None
    thinnest = min(margins)
    for side, (lines, margin) in enumerate(zip(sides, margins, strict=True)):
        # A wedge or clipped vitreous may have the frame's shade. The frame is then as thick as on its other sides.
        is_even = margins.count(thinnest) > 1 and margin - thinnest <= (len(lines) / 4 if side % 2 else FRINGE)
        if (is_even and not DISTINCT < shade < 255 - DISTINCT) or (side % 2 and not _has_edge(lines[margin:], shade)):
            margins[side] = thinnest
    left, top, right, bottom = margins
    return Box(box.left + left, box.top + top, box.right - right, box.bottom - bottom) if any(margins) else None


def _at_strips(grey: np.ndarray, box: Box, axis: int) -> Box:
    """Without bars in a grey of their own. Registration fills with black or white only."""
    lines = box.lines(grey, axis)
    margins = []
    for side in (lines, lines[::-1]):
        shade = int(side[0, 0])
        is_grey = np.ptp(side[0]) <= FLAT and DISTINCT < shade < 255 - DISTINCT
        margin = _margin(side, shade) if is_grey else 0
        inner = side[margin : margin + FRINGE]
        margins.append(margin if margin and len(inner) and (_distance(inner[-1], shade) > FLAT).mean() > 0.8 else 0)
    return box.part(axis, margins[0], len(lines) - margins[1])


def _at_gutters(grey: np.ndarray, box: Box, axis: int) -> Box:
    """Without text and photographs that flat lines part from the B-scan."""
    lines = box.lines(grey, axis)
    spans = np.flatnonzero(np.diff(np.ptp(lines, axis=1) > FLAT, prepend=False, append=False)).reshape(-1, 2)
    blocks = [box.part(axis, *span) for span in spans]
    large = [index for index, block in enumerate(blocks) if block.is_large]
    if len(blocks) < 2 or not large:
        return box
    doubts = {index: retina_doubt(_narrowed(grey, blocks[index]).of(grey)) if large[1:] else 0 for index in large}
    main = min(large, key=lambda index: (max(doubts[index], 1), spans[index, 0] - spans[index, 1]))
    judged = [doubts.get(index) for index in range(len(blocks))]
    stop = _reach(lines, spans[main:], judged[main:], is_rows=not axis)
    start = len(lines) - _reach(lines[::-1], len(lines) - spans[main::-1, ::-1], judged[main::-1], is_rows=not axis)
    return box.part(axis, start, stop)


def _reach(lines: np.ndarray, spans: np.ndarray, doubts: list[float | None], *, is_rows: bool) -> int:
    """Where the B-scan ends that fills the first span, and may take in further ones. Small spans have no doubt."""
    (first, last), *others = spans
    for (start, stop), doubt in zip(others, doubts[1:], strict=True):
        block, shade = lines[start:stop], int(lines[start - 1, 0])
        gutter = max(last, start - _margin(lines[:start][::-1], shade))
        has_edge = _has_edge(lines[:gutter][::-1], shade)
        if has_edge and doubt is not None and doubt < 0.5 and stop - start > 0.6 * (last - first):
            raise InputError("the picture shows several B-scans; save each as a picture of its own")
        is_bar = has_edge or np.count_nonzero((_distance(lines[start:], shade) > INK).any(axis=0)) > SCALE_BAR
        if (is_bar and _is_text(block, shade)) or _is_photograph(block, doubt or 0):
            return max(gutter, start - FRINGE) if is_rows and not has_edge else gutter
    return len(lines)


def _at_seam(grey: np.ndarray, box: Box, axis: int) -> Box:
    """Without a photograph that touches the B-scan along a straight line."""
    count = len(box.lines(grey, axis))
    for at in _seams(box.of(grey), axis) if count > 2 * SMALLEST_PANEL else ():
        sides = {side: retina_doubt(side.of(grey)) for side in (box.part(axis, 0, at), box.part(axis, at, count))}
        bscan, other = sorted(sides, key=sides.__getitem__)
        # The choroid under a flattened retina is no retina either, but it is darker than a fundus.
        may_be_choroid = not axis and np.median(other.of(grey)) < np.median(bscan.of(grey)) + DISTINCT
        if sides[other] > sides[bscan] + 0.3 and _is_photograph(other.of(grey), sides[other]) and not may_be_choroid:
            return bscan
    return box


def _seams(pixels: np.ndarray, axis: int) -> list[int]:
    """The lines at which nearly all of the picture changes at once."""
    rows, columns = pixels.shape
    if axis:
        means = pixels[: rows // 16 * 16].reshape(-1, 16, columns).sum(axis=1, dtype=np.int16).T / 16
    else:
        means = pixels[:, : columns // 16 * 16].reshape(rows, -1, 16).sum(axis=2, dtype=np.int16) / 16
    count, length = pixels.shape[axis], pixels.shape[1 - axis]
    steps = np.minimum(np.abs(np.diff(means, axis=0, prepend=0)), INK).mean(axis=1)
    # A fundus picture is often square, and may end in a dark sliver from its registration.
    squares = [at for at in (length, count - length) if SMALLEST_PANEL <= at <= count - SMALLEST_PANEL]
    strongest = SMALLEST_PANEL + int(steps[SMALLEST_PANEL:-SMALLEST_PANEL].argmax())
    seams = []
    for at in dict.fromkeys([*squares, strongest]):
        contrast = steps[at] / max(1, np.median(steps[at - 7 : at - 1]), np.median(steps[at + 2 : at + 8]))
        across = np.abs(means[at + 8 : at + 16].mean(axis=0) - means[at - 16 : at - 8].mean(axis=0))
        differs, is_sharp = contrast > 1.5 and (across > NEARLY_FLAT).mean() > 0.7, contrast > SEAM_CONTRAST
        if (differs or is_sharp) if axis else (differs and is_sharp):  # layers run along the rows too
            seams.append(at)
    return seams


def _without_fringe(grey: np.ndarray, box: Box) -> Box:
    """JPEG, and the ticks on a plot's axes, keep the last lines of a frame from being flat."""
    for axis in (1, 0):
        lines = box.lines(grey, axis)
        before = box.part(axis, -1, 0).lines(grey, axis)  # empty at the picture's own edge
        after = box.part(axis, len(lines), len(lines) + 1).lines(grey, axis)
        box = box.part(axis, _fringe(lines, before), len(lines) - _fringe(lines[::-1], after))
    return box


def _fringe(lines: np.ndarray, outside: np.ndarray) -> int:
    """How many lines lead up to the last one that is nearly flat, and unlike those further in."""
    if not outside.size or np.ptp(outside) > FLAT:
        return 0
    if not np.ptp(outside) and not _is_text(lines[:4], int(outside[0, 0]), rows=2):
        return 0
    outer, inner = lines[:FRINGE], lines[FRINGE]
    shades = np.median(outer, axis=1, keepdims=True)
    is_flat = (_distance(outer, shades) <= NEARLY_FLAT).mean(axis=1) > 0.92
    foreign = np.flatnonzero(is_flat & (_distance(inner, shades).mean(axis=1) > NEARLY_FLAT))
    return int(foreign[-1]) + 1 if len(foreign) else 0


def _distance(pixels: np.ndarray, shade: int | np.ndarray) -> np.ndarray:
    return np.abs(pixels.astype(np.int16) - shade)


def _margin(lines: np.ndarray, shade: int) -> int:
    """How many of the first lines have the shade."""
    return next((index for index, line in enumerate(lines) if _distance(line, shade).max() > FLAT), len(lines))


def _has_edge(lines: np.ndarray, shade: int) -> bool:
    """Whether what follows a margin begins along a line, and does not just emerge from it."""
    return bool((_distance(lines[:FRINGE], shade) > FLAT).mean(axis=1).max(initial=0) > 0.3)


def _is_photograph(pixels: np.ndarray, doubt: float) -> bool:
    """No retina, and yet full of shades, unlike a wedge or clipped background."""
    return doubt > photograph_doubt(pixels) and bool(
        (_distance(pixels[::4, ::4], 128) < 128 - NEARLY_FLAT).mean() > 0.4
    )


def _is_text(pixels: np.ndarray, shade: int, *, rows: int = 4) -> bool:
    """Strokes side by side on an empty ground."""
    distance = _distance(pixels, shade)
    strokes = np.count_nonzero(np.diff(distance > INK), axis=1) // 2
    return bool((strokes >= 3).sum() >= rows and (distance <= NEARLY_FLAT).mean() > 0.5)
