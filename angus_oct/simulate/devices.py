"""The scanners."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Device:
    """Numbers and (low, high) ranges here, and tensors over the eyes once `Chance.choose` has drawn.

    Attributes:
        resolution_um: sigma of the axial point spread.
        speckle: relative deviation of the brightness; about 0.3 in one frame, and less after averaging.
        floor: brightness of the noise.
        subtracts_floor: 1 where the mean noise is subtracted, which leaves black holes in dark regions.
        grain: sigma of the speckle, in pixels.
        gamma: 1 for a fourth-root display, and less for one that is closer to a logarithm.
        black, white: the grey levels of the noise and of a bright RPE.
        uneven: strength of tilt, curvature, vignetting and fall-off.
        processed: probability of each step after the device: smoothing, sharpening, added noise, JPEG.
        wedges, mirror, glyph: probability of each artefact.
    """

    resolution_um: Any
    speckle: Any
    floor: Any
    subtracts_floor: Any
    grain: Any = (0.4, 0.7)
    gamma: Any = 1.0
    black: Any = 0.0
    white: Any = (0.78, 0.9)
    uneven: Any = 0.4
    processed: Any = 0.0
    wedges: Any = 0.0
    mirror: Any = 0.0
    glyph: Any = 0.0


@dataclass(frozen=True, kw_only=True)
class Vendor:
    """A scanner's macular cube: pixels and their size in mm as (lateral, axial, B-scan), and its look."""

    shape: tuple[int, int, int]
    spacing_mm: tuple[float, float, float]
    device: Device


_SPECTRALIS = Device(resolution_um=(3.2, 4.8), speckle=(0.06, 0.12), floor=(0.08, 0.17), subtracts_floor=1)
_CIRRUS = Device(
    resolution_um=(3, 4.5), speckle=(0.16, 0.25), floor=(0.17, 0.24), subtracts_floor=0, gamma=(0.5, 0.8),
    black=(0.1, 0.18), white=(0.7, 0.85),
)  # fmt: skip
_TOPCON = replace(_CIRRUS, floor=(0.2, 0.28), gamma=(0.4, 0.7), black=(0.2, 0.28), white=(0.6, 0.75))

VENDORS = {
    "spectralis": Vendor(shape=(512, 496, 49), spacing_mm=(0.0117, 0.0039, 0.125), device=_SPECTRALIS),
    "cirrus": Vendor(shape=(512, 1024, 128), spacing_mm=(0.0117, 0.00196, 0.047), device=_CIRRUS),
    "topcon": Vendor(shape=(512, 885, 128), spacing_mm=(0.0117, 0.0026, 0.047), device=_TOPCON),
}

_ANY_FOURTH_ROOT = Device(
    resolution_um=(2.8, 5.5), speckle=(0.04, 0.14), floor=(0.05, 0.2), subtracts_floor=1, grain=(0.35, 0.9),
    gamma=(0.85, 1.2), white=(0.6, 1), uneven=(0.2, 1), processed=0.2, wedges=0.4, mirror=0.02, glyph=0.02,
)  # fmt: skip
_ANY_LOGARITHMIC = Device(
    resolution_um=(2.2, 6), speckle=(0.05, 0.28), floor=(0.12, 0.32), subtracts_floor=0, grain=(0.3, 0.9),
    gamma=(0.35, 1), black=(-0.03, 0.3), white=(0.55, 1), uneven=(0.2, 1), processed=0.3, wedges=0.1, mirror=0.2,
    glyph=0.2,
)  # fmt: skip
_POOR = replace(
    _ANY_FOURTH_ROOT, resolution_um=(3, 8), speckle=(0.02, 0.26), floor=(0.03, 0.3), grain=(0.35, 1.4),
    gamma=(0.7, 1.8), black=(-0.1, 0.1), white=(0.35, 1.15), uneven=(0.5, 1.3), processed=0.45,
)  # fmt: skip

# The devices behind independent B-scans, equally likely, with ranges wider than any real one.
ANY_DEVICE = (*[_ANY_FOURTH_ROOT] * 4, *[_ANY_LOGARITHMIC] * 3, _POOR)
# A real scan brings its own blur and uneven light.
SPECKLED = replace(_CIRRUS, resolution_um=(1, 3), speckle=(0.1, 0.25), floor=(0.13, 0.25), gamma=(0.5, 1), uneven=0.1)
