"""Counts of lesions. One B-scan is handled at a time, and only the box that holds its labels."""

import numpy as np

from angus_oct.quantify.frames import bounding_box


def count_lesions(labels: np.ndarray, label: int, *, heights: np.ndarray, joined: bool) -> int:
    """The number of connected parts: 8-connected in a B-scan and, if `joined`, one where they overlap in the next."""
    from scipy import ndimage
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = 0
    links = [np.empty((2, 0), dtype=np.int64)]
    previous_index, previous_pixels, previous_parts = -2, np.empty(0, dtype=int), np.empty(0, dtype=int)
    for index in np.flatnonzero(heights.any(axis=1)).tolist():
        mask = labels[index] == label
        box = bounding_box(mask)
        numbered, found = ndimage.label(mask[box], structure=np.ones((3, 3)))
        pixels, parts = np.flatnonzero(mask), numbered[mask[box]] + (count - 1)
        if joined and index == previous_index + 1:
            above = np.searchsorted(previous_pixels, pixels).clip(max=len(previous_pixels) - 1)
            overlap = previous_pixels[above] == pixels
            pairs = np.stack([previous_parts[above[overlap]], parts[overlap]])
            links.append(pairs[:, np.diff(pairs, prepend=-1).any(axis=0)])
        count += found
        previous_index, previous_pixels, previous_parts = index, pixels, parts
    first, second = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(count, count))
    return int(connected_components(graph, directed=False)[0])
