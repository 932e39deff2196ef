"""One B-scan with its overlays, as a single picture."""

from functools import partial

from PIL import Image, ImageDraw, ImageFont

from angus_oct.report.bscans import grey_picture, overlays, surface_lines
from angus_oct.report.style import RESEARCH_USE, RETINA_COLOUR, eye_name
from angus_oct.report.view import SCALE_BAR_MM, ResultView

_WIDTH = 900
_PAD = 12
_LINE = 24
_FONT_SIZE = 15


def plain_bscan(view: ResultView, index: int) -> Image.Image:
    return grey_picture(view.image[index]).resize((_WIDTH, round(_WIDTH / view.aspect)), Image.Resampling.BILINEAR)


def draw_bscan(view: ResultView, index: int) -> Image.Image:
    """The B-scan with its lesions, surfaces, sides and scale bar."""
    _, rows, columns = view.image.shape
    picture = plain_bscan(view, index).convert("RGB")
    width, height = picture.size
    colours = Image.new("RGBA", (columns, rows))
    for overlay in overlays(view.labels[index], view.styles):
        colours.alpha_composite(overlay.picture.convert("RGBA"), (overlay.left, overlay.top))
    colours = colours.resize(picture.size, Image.Resampling.BILINEAR)
    picture.paste(colours, mask=colours)

    draw = ImageDraw.Draw(picture)
    write = partial(draw.text, font=ImageFont.load_default(_FONT_SIZE), stroke_width=1, stroke_fill="black")
    for line in surface_lines(view.retina, index) if view.retina else ():
        draw.line((line * (width / columns, height / rows)).ravel().tolist(), fill=RETINA_COLOUR)
    if view.sides:
        write((_PAD, _PAD), view.sides[0], anchor="la")
        write((width - _PAD, _PAD), view.sides[1], anchor="ra")
    if view.scale_bar:
        across, down, floor = view.scale_bar[0] * width, view.scale_bar[1] * height, height - _PAD
        draw.line([(_PAD, floor - down), (_PAD, floor), (_PAD + across, floor)], width=2)
        write((1.5 * _PAD + across, floor), f"{SCALE_BAR_MM} mm", anchor="ls")
    return picture


def draw_overlay(view: ResultView) -> Image.Image:
    """The key B-scan above a legend, so that the picture can travel alone."""
    bscan = draw_bscan(view, view.key_bscan)
    font = ImageFont.load_default(_FONT_SIZE)
    places, x, y = [], float(_PAD), bscan.height + _LINE
    for style in view.styles:
        length = font.getlength(style.title) + 3.5 * _PAD
        if x + length > _WIDTH:
            x, y = _PAD, y + _LINE
        places.append((style, x, y))
        x += length

    picture = Image.new("RGB", (_WIDTH, y + 2 * _LINE), "#17212b")
    picture.paste(bscan)
    draw = ImageDraw.Draw(picture)
    for style, left, middle in places:
        draw.rectangle((left, middle - _PAD / 2, left + _PAD, middle + _PAD / 2), fill=style.colour)
        draw.text((left + 1.6 * _PAD, middle), style.title, font=font, anchor="lm")
    eye = eye_name(view.measurements["laterality"])
    caption = f"{eye}, B-scan {view.key_bscan + 1} of {len(view.image)}. {RESEARCH_USE}."
    draw.text((_PAD, y + _LINE), caption, font=font, anchor="lm", fill="#aab5c0")
    return picture
