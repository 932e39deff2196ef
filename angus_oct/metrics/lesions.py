"""Lesion-wise detection (Seeböck et al., IEEE TMI 39(1), 2020)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

THRESHOLDS = np.linspace(0, 1, 101)


def lesion_dice(prediction: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Dice of each predicted and of each reference lesion in the two masks of one B-scan.

    A lesion is an 8-connected component. It is compared with the union of the other mask's lesions that overlap it,
    so a lesion found in two pieces is one good detection, and each piece is a poor prediction.
    """
    (found, found_count), (true, true_count) = (
        ndimage.label(mask, np.ones((3, 3))) for mask in (prediction, reference)
    )
    found_sizes, true_sizes = np.bincount(found[prediction])[1:], np.bincount(true[reference])[1:]
    both = prediction & reference
    (found_index, true_index), shared = np.unique([found[both] - 1, true[both] - 1], axis=1, return_counts=True)

    def dice(index: np.ndarray, sizes: np.ndarray, partner_sizes: np.ndarray, count: int) -> np.ndarray:
        return 2 * np.bincount(index, shared, count) / (sizes + np.bincount(index, partner_sizes, count))

    return (
        dice(found_index, found_sizes, true_sizes[true_index], found_count),
        dice(true_index, true_sizes, found_sizes[found_index], true_count),
    )


def detection_curve(dice: ArrayLike) -> np.ndarray:
    """The share of lesions whose Dice exceeds each of `THRESHOLDS`. The area under it is their mean Dice.

    Reference lesions give the recall curve and predicted lesions the precision curve.
    """
    ordered = np.sort(dice)
    with np.errstate(invalid="ignore"):
        return (len(ordered) - np.searchsorted(ordered, THRESHOLDS, side="right")) / len(ordered)
