"""Linear intensities, as an instrument measures them, to the logarithmic greys that displays and networks know."""

import numpy as np

# The grey scale of Heidelberg's own picture exports, as eyepy has it: it spans 36 dB below an intensity of 1.
FLOOR, LOG_FLOOR, LOG_RANGE = 2.44e-4, -8.3, 8.285
EMPTY = 1.99  # and more
HEIDELBERG_WHITES, USUAL_WHITE = (0.01, 1), 0.3
FILLER = 1e30  # the largest float marks empty regions

TILE, JUDGED_BSCANS, TISSUE_SHARE = 64, 5, 1 / 16
# Around the retina, the median is 0.2 to 0.7 of white in display greys, and mostly under 0.05 in linear intensities.
LINEAR_BELOW = 0.15
WAS_LINEAR = "The intensities are linear, so they were put on the logarithmic scale that OCT displays use."


def heidelberg_display(linear: np.ndarray) -> np.ndarray:
    """Intensities end at 1, and empty regions become black."""
    logarithms = np.log(np.where((linear > 0) & (linear < EMPTY), linear, 0) + FLOOR)
    return np.rint(255 * ((logarithms - LOG_FLOOR) / LOG_RANGE).clip(0, 1)).astype(np.uint8)


def display_greys(pixels: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Pixels in any order of axes as uint8 or finite float32 greys, and a warning if they were linear."""
    if pixels.dtype == np.uint8:
        return pixels, []
    pixels = np.where(np.abs(pixels) < FILLER, pixels, 0) if pixels.dtype.kind == "f" else pixels
    pixels = pixels.astype(np.float32, copy=False)
    black, median, white = _levels(pixels)
    if not median - black < LINEAR_BELOW * (white - black):
        return pixels, []
    is_heidelbergs = HEIDELBERG_WHITES[0] <= white <= HEIDELBERG_WHITES[1] and black < white * 0.01
    offset, gain = (0, 1) if is_heidelbergs else (black, USUAL_WHITE / (white - black))
    return np.stack([heidelberg_display((plane - offset) * gain) for plane in pixels]), [WAS_LINEAR]


def _levels(pixels: np.ndarray) -> tuple[float, float, float]:
    """Black, and the median and white of the brightest tiles, so that the amount of background does not matter."""
    planes = np.moveaxis(pixels, np.argmin(pixels.shape), 0)
    planes = planes[np.unique(np.linspace(0, len(planes) - 1, JUDGED_BSCANS).astype(int))]
    rows, columns = (side // TILE for side in planes.shape[1:])
    black = planes.min()
    planes = np.where(planes < planes.max(), planes, black)  # the largest value may be padding
    tiles = planes[:, : rows * TILE, : columns * TILE].reshape(len(planes), rows, TILE, columns, TILE)
    tiles = tiles.swapaxes(2, 3).reshape(-1, TILE * TILE)
    tissue = tiles[np.argsort(-tiles.mean(axis=1))[: 1 + int(TISSUE_SHARE * len(tiles))]]
    tissue = tissue[tissue > black]  # a raised contrast clips much of a display's picture to black
    if not tissue.size:
        return 0, 0, 0
    median, white = np.quantile(tissue, [0.5, 0.995])
    return float(black), float(median), float(white)
