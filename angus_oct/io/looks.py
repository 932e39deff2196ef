"""What grey pixels show, judged on thumbnails. Pictures are (rows, columns)."""

import numpy as np
import torch
from PIL import Image
from scipy import fft
from scipy.ndimage import uniform_filter1d

from angus_transforms.likeness import doubt
from angus_transforms.rescale import rescale_bscans

NO_RETINA = 2  # of `retina_doubt`. Real B-scans stay under 1, and under 2 when cropped to the retina
SMALLEST_SIDE = 32
SMALLEST_PHOTOGRAPH = 160  # smaller B-scans show too little of a retina to be ruled out
MOST_LABELS = 24
OUTLINE = (64, 128)  # columns and rows


def shrink(picture: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """Means over blocks, as float32. A side that is shorter already stays."""
    source = Image.fromarray(picture if picture.dtype == np.uint8 else picture.astype(np.float32))
    size = min(columns, source.width), min(rows, source.height)
    return np.asarray(source.resize(size, Image.Resampling.BOX), np.float32)


def rescaled(picture: np.ndarray) -> torch.Tensor:
    """As the networks see it: (lateral, axial), from 0 to 1, bright on dark and without white wedges."""
    return rescale_bscans(torch.from_numpy(picture.T.copy())[None, None])[0, 0]


def retina_doubt(picture: np.ndarray) -> float:
    return doubt(rescaled(picture)) if min(picture.shape) >= 8 else np.inf


def layering(picture: np.ndarray) -> float:
    """How many times more the brightness changes down the columns than along the rows. About 1 in a photograph."""
    coarse = shrink(picture, 32, 32)
    down, along = (np.abs(np.diff(coarse, axis=axis)).sum() + 1e-9 for axis in (0, 1))
    return float(down / along)


def has_features(picture: np.ndarray) -> bool:
    """Whether more than noise is left in large blocks."""
    rows, columns = picture.shape
    return bool(shrink(picture, min(16, columns // 8 + 1), min(16, rows // 8 + 1)).std() > 0.25 * picture.std())


def is_photograph(picture: np.ndarray) -> bool:
    """A fundus picture, say. A blank B-scan is none, and nor is one that lies on its side."""
    if min(picture.shape) < SMALLEST_PHOTOGRAPH or not 1 / 2 < layering(picture) < 2 or not has_features(picture):
        return False
    return all(retina_doubt(turned) > photograph_doubt(picture) for turned in (picture, picture.T))


def photograph_doubt(picture: np.ndarray) -> float:
    """The `retina_doubt` from which on it is a photograph. A large square one is no B-scan cropped to the retina."""
    return 1.2 if min(picture.shape) >= max(320, 0.95 * max(picture.shape)) else NO_RETINA


def is_label_map(pixels: np.ndarray) -> bool:
    """A few values in flat regions. Any scan has speckle."""
    sample = pixels[..., :: max(1, pixels.shape[-2] // 64), :]
    is_flat = np.count_nonzero(sample[..., 1:] == sample[..., :-1]) > 0.9 * sample[..., 1:].size
    return bool(is_flat and len(np.unique(sample)) <= MOST_LABELS)


def outline(bscan: np.ndarray) -> np.ndarray:
    """The layers of a B-scan without its speckle or its brightness, as (column, row) for `resemblance`."""
    columns, rows = OUTLINE
    return _band_pass(shrink(rescaled(shrink(bscan, 2 * columns, 2 * rows)).numpy(), rows, columns))


def _band_pass(columns: np.ndarray) -> np.ndarray:
    return uniform_filter1d(columns, 3) - uniform_filter1d(columns, 13)


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each column with its partner, at every shift in depth. Index 0 is no shift, and -1 is one row."""
    size = 2 * first.shape[-1]
    return fft.irfft(fft.rfft(first, size) * fft.rfft(second, size).conj(), size)


def resemblance(first: np.ndarray, second: np.ndarray) -> float:
    """About 1 for two outlines that differ no more than neighbouring columns of one do, and about 0 for two eyes.

    The eye moves between B-scans, so they may be shifted. That counts for less, as any two retinas then fit in part.
    """
    fits = _correlations(first, second).sum(axis=0) / max(np.sqrt(_signal(first) * _signal(second)), 1e-9)
    return float(max(fits[[-1, 0, 1]].max(), fits.max() - 0.35))


def neighbour_fits(bscans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How each B-scan correlates with the next, and with the next one upside down, at the best shift in depth."""
    count, rows, columns = bscans.shape
    if count == 1 or min(rows, columns) < SMALLEST_SIDE:
        return np.zeros(count - 1), np.zeros(count - 1)
    # Only a few columns are read, since every scan passes through here.
    sample, block = without_wedges(bscans[:, :, columns // 32 :: columns // 16]), max(1, rows // OUTLINE[1])
    sample = sample[:, : rows // block * block].reshape(count, -1, block, sample.shape[2]).sum(axis=2)
    outlines = _band_pass(sample.transpose(0, 2, 1).copy())
    outlines = np.tanh(outlines / (3 * np.abs(outlines).mean(axis=(1, 2), keepdims=True) + 1e-9))  # against glints
    outlines /= np.linalg.norm(outlines, axis=(1, 2), keepdims=True) + 1e-9
    spectra = fft.rfft(outlines, fft.next_fast_len(2 * outlines.shape[2]))
    # Correlating with a mirror image is convolving.
    same, mirrored = (
        fft.irfft((spectra[1:] * before).sum(axis=1)).max(axis=1) for before in (spectra[:-1].conj(), spectra[:-1])
    )
    return same, mirrored


def without_wedges(sample: np.ndarray) -> np.ndarray:
    """As float32, with the background's shade in place of pure black and white."""
    sample = np.ascontiguousarray(sample)
    low, high = sample.min(), sample.max()
    margin = (float(high) - float(low)) / 32
    is_extreme = (sample <= low + margin) | (sample >= high - margin)
    return np.where(is_extreme, np.float32(np.median(sample.ravel()[::7])), sample)


def _signal(columns: np.ndarray) -> float:
    """The energy that a column shares with the next, which leaves the noise out."""
    shared = _correlations(columns[1:], columns[:-1])
    return max(0.0, float(np.add.reduceat(shared, range(0, len(shared), 7)).max(axis=1).sum()))
