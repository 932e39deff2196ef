"""Simulated B-scans, and the pictures that programs export them in."""

from functools import cache

import numpy as np
import skimage.data
from PIL import Image, ImageDraw

from angus_oct.simulate import simulate_volume
from tests.io.samples import pixels_of, save_picture

SPACING = (0.0117, 0.0039, 0.06)


@cache
def eye(seed=0):
    """(B-scan, axial, lateral)."""
    return pixels_of(simulate_volume(seed=seed, shape=(320, 352, 6), spacing=SPACING, disease="healthy").scan)


@cache
def photograph(side=352):
    return np.asarray(Image.fromarray(skimage.data.retina()).resize((side, side)))


@cache
def infrared(side=352):
    """A grey fundus picture that fills its square."""
    return np.asarray(Image.fromarray(skimage.data.retina()[300:1100, 220:1020, 1]).resize((side, side)))


def save_series(folder, pattern, bscans, start=0):
    return [save_picture(folder / pattern.format(number), bscan) for number, bscan in enumerate(bscans, start)]


def screen(bscan, *, left=None, right=None, gap=0, frame=0, bar=0, ground="black"):
    """A picture with the B-scan among other things, and the B-scan's left, top, right and bottom edge in it."""
    rows, columns = bscan.shape
    panels = [Image.fromarray(panel).convert("RGB") for panel in (left, bscan, right) if panel is not None]
    width = sum(panel.width + gap for panel in panels) - gap
    picture = Image.new("RGB", (width + 2 * frame, rows + bar + 2 * frame), ground)
    start = frame
    for panel in panels:
        picture.paste(panel, (start, frame))
        start += panel.width + gap
    draw = ImageDraw.Draw(picture)
    if left is not None:
        draw.line([frame + 40, frame + 170, frame + 300, frame + 170], fill="lime", width=2)
    if bar:
        text = "05.03.2024, OD\nIR&OCT 30 ART [HS] ART(9) Q: 27"
        draw.text((frame + 8, frame + rows + 12), text, fill="black" if ground == "white" else "white", font_size=14)
    start = frame + (0 if left is None else left.shape[1] + gap)
    return picture, (start, frame, start + columns, frame + rows)
