"""Colour scales for en-face maps."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageColor

_NOTHING = "#78879622"  # a light grey on paper, and next to invisible over a fundus picture
_LEVELS = 255  # the palette's last entry is for what is unknown, and is clear


@dataclass(frozen=True, kw_only=True)
class Scale:
    """Colours, which may be translucent, at even steps from `low` to `high`."""

    colours: tuple[str, ...]
    low: float
    high: float
    unit: str

    def paint(self, values: np.ndarray) -> Image.Image:
        """A picture of the values, clear where they are NaN."""
        levels = ((values - self.low) * float((_LEVELS - 1) / (self.high - self.low)) + 0.5).clip(0, _LEVELS - 1)
        picture = Image.fromarray(np.fmin(levels, _LEVELS).astype(np.uint8))
        picture.putpalette(_palette(self.colours), "RGBA")
        return picture

    @property
    def legend(self) -> Image.Image:
        return self.paint(np.linspace(self.low, self.high, _LEVELS)[None])

    @property
    def ticks(self) -> list[str]:
        ticks = f"{self.low:g}", f"{(self.low + self.high) / 2:g}", f"{self.high:g} {self.unit}"
        return [tick.replace("-", "−") for tick in ticks]


@cache
def _palette(colours: tuple[str, ...]) -> bytes:
    anchors = np.array([ImageColor.getcolor(colour, "RGBA") for colour in colours])
    steps = np.linspace(0, len(anchors) - 1, _LEVELS)
    ramp = np.stack([np.interp(steps, np.arange(len(anchors)), channel) for channel in anchors.T], axis=1)
    return np.vstack([ramp.round(), (255, 255, 255, 0)]).astype(np.uint8).tobytes()


# Fixed, so that one colour means one thickness in every report. Healthy retina is green, as on the devices.
THICKNESS_SCALE = Scale(
    colours=("#2b2d7a", "#2f7fd0", "#3fbf7f", "#f2dc4a", "#f07f2e", "#d9303c", "#b0307f", "#c97fc9", "#efdcf2"),
    low=100,
    high=900,
    unit="µm",
)
THICKNESS_CHANGE_UM = 150
_THICKEST_LAYER_UM = {"RNFL": 120, "GCL": 80, "IPL": 80, "INL": 80, "OPL": 80, "ONL": 160}
_THICKEST_OUTER_BAND_UM = 40


def layer_scale(layer: str) -> Scale:
    high = _THICKEST_LAYER_UM.get(layer, _THICKEST_OUTER_BAND_UM)
    return Scale(colours=THICKNESS_SCALE.colours[:6], low=0, high=high, unit="µm")


def height_scale(colour: str, *, highest: float, unit: str) -> Scale:
    """From nothing to a dark shade of the class's colour. It rises fast at first, so that a trace shows."""
    rgb = ImageColor.getrgb(colour)
    shades = (f"#{bytes(round(share * level) for level in rgb).hex()}" for share in (0.85, 0.7, 0.5))
    colours = _NOTHING, f"{colour}88", f"{colour}bb", f"{colour}dd", colour, *shades
    return Scale(colours=colours, low=0, high=_round_up(highest), unit=unit)


def change_scale(largest_um: float) -> Scale:
    """Blue for less, red for more."""
    reach = _round_up(largest_um)
    return Scale(colours=("#1d5fa8", "#5ea3d6cc", _NOTHING, "#ee8a5ccc", "#b9232f"), low=-reach, high=reach, unit="µm")


def _round_up(value: float) -> float:
    magnitude = 10 ** np.floor(np.log10(max(value, 10)))
    return float(next(step * magnitude for step in (1, 1.5, 2, 3, 4, 6, 8, 10) if step * magnitude >= value))


def grey_scale(values: np.ndarray) -> Scale:
    low, high = np.quantile(values, [0.01, 0.995])
    return Scale(colours=("#111", "#eee"), low=low, high=high if high > low else low + 1, unit="")
