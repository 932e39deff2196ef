"""One B-scan with its overlays, as a single picture."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw, ImageFont

from angus_oct.quantify.classes import ClassStyle
from angus_oct.quantify.frames import bounding_box
from angus_oct.quantify.retina import Retina
from angus_oct.report import content
from angus_oct.report.bscans import grey_picture
from angus_oct.report.style import RESEARCH_USE, RETINA_COLOUR, eye_name, opacity
from angus_oct.report.view import ResultView

_WIDTH = 900
_PAD = 12
_LINE = 24
_SCALE_BAR_MM = 0.2
_SURFACE_POINTS = 128
_GROUND, _CAPTION = "#17212b", "#aab5c0"
_GREYS, _TEXT_SHADES, _COLOURS = 64, 8, 256


def plain_bscan(view: ResultView, index: int) -> Image.Image:
    return grey_picture(view.image[index]).resize((_WIDTH, round(_WIDTH / view.aspect)), Image.Resampling.BILINEAR)


def draw_bscan(view: ResultView, index: int) -> Image.Image:
    """The B-scan with its lesions, surfaces, sides and scale bar."""
    _, rows, columns = view.image.shape
    picture = plain_bscan(view, index).convert("RGB")
    width, height = picture.size
    _paint_lesions(picture, view.labels[index], view.styles)

    draw = ImageDraw.Draw(picture)
    write = partial(draw.text, font=_font(), stroke_width=1, stroke_fill="black")
    for line in _surface_lines(view.retina, index) if view.retina else ():
        draw.line((line * (width / columns, height / rows)).ravel().tolist(), fill=RETINA_COLOUR)
    if view.sides:
        write((_PAD, _PAD), view.sides[0], anchor="la")
        write((width - _PAD, _PAD), view.sides[1], anchor="ra")
    if view.size_mm:
        across, down = _SCALE_BAR_MM * width / view.size_mm[0], _SCALE_BAR_MM * height / view.size_mm[1]
        floor = height - _PAD
        draw.line([(_PAD, floor - down), (_PAD, floor), (_PAD + across, floor)], width=2)
        write((1.5 * _PAD + across, floor), f"{_SCALE_BAR_MM} mm", anchor="ls")
    return picture


def add_legend(bscan: Image.Image, view: ResultView) -> Image.Image:
    """The key B-scan above a legend, so that the picture can travel alone."""
    legend = _legend(tuple(view.styles))
    picture = Image.new("RGB", (_WIDTH, bscan.height + legend.height))
    picture.paste(bscan)
    picture.paste(legend, (0, bscan.height))
    scan = f"{eye_name(view.measurements['laterality'])}, B-scan {view.key_bscan + 1} of {len(view.image)}"
    caption = ". ".join(filter(None, [scan, content.standing(view.measurements), f"{RESEARCH_USE}."]))
    ImageDraw.Draw(picture).text((_PAD, picture.height - _LINE), caption, font=_font(), anchor="lm", fill=_CAPTION)
    return picture.quantize(palette=_palette(tuple(view.styles)), dither=Image.Dither.NONE)


def legend_share(styles: Sequence[ClassStyle]) -> float:
    """The height of the legend under a B-scan, as a share of their width."""
    return _legend(tuple(styles)).height / _WIDTH


@cache
def _legend(styles: tuple[ClassStyle, ...]) -> Image.Image:
    """The classes' colours and titles, above a free line."""
    places, x, y = [], float(_PAD), _LINE
    for style in styles:
        length = _font().getlength(style.title) + 3.5 * _PAD
        if x + length > _WIDTH:
            x, y = _PAD, y + _LINE
        places.append((style, x, y))
        x += length
    legend = Image.new("RGB", (_WIDTH, y + 2 * _LINE), _GROUND)
    draw = ImageDraw.Draw(legend)
    for style, left, middle in places:
        draw.rectangle((left, middle - _PAD / 2, left + _PAD, middle + _PAD / 2), fill=style.colour)
        draw.text((left + 1.6 * _PAD, middle), style.title, font=_font(), anchor="lm")
    return legend


@cache
def _palette(styles: tuple[ClassStyle, ...]) -> Image.Image:
    """Greys, and each class's colour and its tints of them. Such a PNG is a third the size, and far quicker made."""

    def shades(first: ArrayLike, last: ArrayLike, count: int) -> np.ndarray:
        return np.linspace(np.broadcast_to(first, 3), np.broadcast_to(last, 3), count)

    rgb = ImageColor.getrgb
    pure = np.array([rgb(colour) for colour in (_CAPTION, RETINA_COLOUR, *(style.colour for style in styles))])
    colours = [shades(0, 255, _GREYS), shades(rgb(_GROUND), 255, _TEXT_SHADES), pure]
    tints = max(_COLOURS - sum(map(len, colours)), 0) // max(len(styles), 1)
    for style in styles:
        darkest = opacity(style) * np.array(rgb(style.colour))
        colours.append(shades(darkest, darkest + 255 * (1 - opacity(style)), tints))
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.vstack(colours)[:_COLOURS].round().astype(np.uint8).tobytes())
    return palette


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(15)


def _paint_lesions(picture: Image.Image, frame: np.ndarray, styles: Sequence[ClassStyle]) -> None:
    """Each class is filled faintly and outlined, so that the tissue stays visible."""
    labels = np.asarray(Image.fromarray(frame.astype(np.uint8)).resize(picture.size, Image.Resampling.NEAREST))
    if not (labelled := bounding_box(labels)):
        return
    for style in styles:
        mask = labels[labelled] == style.label
        if box := bounding_box(mask):
            padded = np.pad(mask[box], 1)
            inside = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
            alpha = mask[box] * np.where(inside, np.uint8(255 * opacity(style)), np.uint8(255))
            corner = labelled[1].start + box[1].start, labelled[0].start + box[0].start
            picture.paste(ImageColor.getrgb(style.colour), corner, Image.fromarray(alpha))


def _surface_lines(retina: Retina, index: int) -> Iterator[np.ndarray]:
    """The retina's top and bottom in one B-scan as lines of (x, y) pixels, broken where there is no retina."""
    found = retina.found[index]
    step = max(len(found) // _SURFACE_POINTS, 1)
    for start, stop in np.flatnonzero(np.diff(found, prepend=False, append=False)).reshape(-1, 2):
        columns = np.r_[start : stop - 1 : step, stop - 1]
        for surface in (retina.top, retina.bottom):
            yield np.stack([columns, surface[index, columns]], axis=1)
