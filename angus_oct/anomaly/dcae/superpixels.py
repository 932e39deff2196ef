"""monoSLIC (Holzer and Donner, 2014): SLIC on the local phase of the monogenic signal."""

import numpy as np
from scipy import fft


def local_phase(image: np.ndarray, *, wavelength: float = 12.0) -> np.ndarray:
    """The phase of a 2D image's monogenic signal: π/2 on bright lines, 0 on edges and -π/2 on dark lines.

    It tells the kind of structure whatever its contrast, so faint borders guide superpixels as well as strong ones.
    The band is a log-Gabor filter about two octaves wide around `wavelength` pixels.
    """
    first = fft.fftfreq(image.shape[0]).astype(np.float32)[:, None]
    second = fft.rfftfreq(image.shape[1]).astype(np.float32)[None]
    frequency = np.hypot(first, second).clip(min=1e-9)
    spectrum = fft.rfft2(image) * np.exp(-0.5 * (np.log(frequency * wavelength) / 0.6) ** 2)
    even = fft.irfft2(spectrum, image.shape)
    riesz = [fft.irfft2(spectrum * (1j * axis / frequency), image.shape) for axis in (first, second)]
    return np.arctan2(even, np.hypot(*riesz))


def mono_slic(image: np.ndarray, *, size: int = 4) -> np.ndarray:
    """Number the superpixels of a 2D image from 0. They are connected, and about `size` pixels a side."""
    from skimage.segmentation import slic

    return slic(
        local_phase(image, wavelength=3.0 * size),
        n_segments=max(1, image.size // size**2),
        compactness=0.25,
        max_num_iter=4,
        min_size_factor=0.25,
        start_label=0,
        channel_axis=None,
    )


def superpixels_within(image: np.ndarray, mask: np.ndarray, *, size: int = 4) -> tuple[np.ndarray, np.ndarray]:
    """The superpixels cut to a mask: a map that numbers them from 1, with 0 outside, and their (count, 2) centres."""
    _, members, areas = np.unique(mono_slic(image, size=size)[mask], return_inverse=True, return_counts=True)
    numbers = np.zeros(image.shape, np.int64)
    numbers[mask] = members + 1
    centres = np.stack([np.bincount(members, coordinate) / areas for coordinate in mask.nonzero()], axis=1)
    return numbers, centres.round().astype(np.int64)
