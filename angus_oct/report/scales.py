"""Colour scales for en-face maps."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor

_NO_DATA = (255, 255, 255)
_NOTHING = "#eef1f4"
_LEVELS = 255


@dataclass(frozen=True, kw_only=True)
class Scale:
    """Colours at even steps from `low` to `high`."""

    colours: tuple[str, ...]
    low: float
    high: float
    unit: str

    def paint(self, values: np.ndarray) -> Image.Image:
        """A picture of the values, white where they are NaN."""
        levels = np.clip((values - self.low) / (self.high - self.low), 0, 1) * (_LEVELS - 1)
        picture = Image.fromarray(np.nan_to_num(levels.round(), nan=_LEVELS).astype(np.uint8))
        anchors = np.array([ImageColor.getrgb(colour) for colour in self.colours])
        steps = np.linspace(0, len(anchors) - 1, _LEVELS)
        ramp = np.stack([np.interp(steps, np.arange(len(anchors)), channel) for channel in anchors.T], axis=1)
        picture.putpalette(np.vstack([ramp.round(), _NO_DATA]).astype(np.uint8).tobytes())
        return picture

    @property
    def legend(self) -> Image.Image:
        return self.paint(np.linspace(self.low, self.high, _LEVELS)[None])

    @property
    def ticks(self) -> list[str]:
        return [f"{self.low:g}", f"{(self.low + self.high) / 2:g}", f"{self.high:g} {self.unit}"]


# Fixed, so that one colour means one thickness in every report. Healthy retina is green, as on the devices.
THICKNESS_SCALE = Scale(
    colours=("#2b2d7a", "#2f7fd0", "#3fbf7f", "#f2dc4a", "#f07f2e", "#d9303c", "#b0307f", "#c97fc9", "#efdcf2"),
    low=100,
    high=900,
    unit="µm",
)
CHANGE_SCALE = Scale(colours=("#1d5fa8", "#7fb4dc", _NOTHING, "#f0a07a", "#b9232f"), low=-150, high=150, unit="µm")


def height_scale(colour: str, *, highest: float, unit: str) -> Scale:
    """From nothing to a dark shade of the class's colour, at a round number no less than `highest`."""
    magnitude = 10 ** np.floor(np.log10(max(highest, 10)))
    high = next(step * magnitude for step in (1, 2, 3, 4, 6, 8, 10) if step * magnitude >= highest)
    dark = "#" + bytes(round(0.5 * channel) for channel in ImageColor.getrgb(colour)).hex()
    return Scale(colours=(_NOTHING, colour, dark), low=0, high=high, unit=unit)


def grey_scale(values: np.ndarray) -> Scale:
    low, high = np.quantile(values, [0.01, 0.995])
    return Scale(colours=("#111", "#eee"), low=low, high=high if high > low else low + 1, unit="")
