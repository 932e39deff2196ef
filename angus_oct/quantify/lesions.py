"""Counts of lesions, from the runs of their labels."""

import numpy as np

from angus_oct.quantify.runs import Runs


def count_lesions(runs: Runs, *, joined: bool) -> int:
    """The number of connected parts: 8-connected in a B-scan and, if `joined`, one where they overlap in the next."""
    if not len(runs.top):
        return 0
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # All A-scans on one axis, with room between them so that nothing reaches round an edge.
    _, rows, columns = runs.shape
    ascan = rows + 2
    bscan = ascan * (columns + 1)
    starts = runs.bscan.astype(np.int64) * bscan + runs.column * ascan + runs.top
    ends = starts + runs.length
    links = [_overlaps(starts, ends, starts + ascan - 1, ends + ascan + 1)]
    if joined:
        links.append(_overlaps(starts, ends, starts + bscan, ends + bscan))
    first, second = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(len(starts), len(starts)))
    return int(connected_components(graph, directed=False)[0])


def _overlaps(starts: np.ndarray, ends: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """The index pairs of a stretch from `lows` to `highs` and a run that lies partly in it."""
    first = np.searchsorted(ends, lows, side="right")
    counts = np.searchsorted(starts, highs) - first
    stretches = np.repeat(np.arange(len(lows)), counts)
    return np.stack([stretches, np.arange(len(stretches)) + (first - counts.cumsum() + counts)[stretches]])
