"""B-scans as pictures in a page."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from angus_oct.report.page import data_uri

_LARGEST_SIDE = (1024, 640)
_BEST_QUALITY, _QUALITY_STEP = 75, 10
_CHARACTERS = 12_000_000  # for all B-scans of a page


def grey_picture(frame: np.ndarray) -> Image.Image:
    """An (axial, lateral) B-scan in 8 bits, binned if it has more pixels than a screen will show."""
    if frame.dtype != np.uint8:
        frame = np.nan_to_num(frame.astype(np.float32), posinf=0, neginf=0)
        frame = ((frame - frame.min()) * (255 / (np.ptp(frame) or 1))).round().astype(np.uint8)
    picture = Image.fromarray(np.ascontiguousarray(frame))
    across, down = (-(-size // largest) for size, largest in zip(picture.size, _LARGEST_SIDE, strict=True))
    return picture.reduce((across, down))


def encode_bscans(image: np.ndarray) -> list[str]:
    """The address of each B-scan as a JPEG, at a quality that keeps them all within their room in the page."""
    addresses, quality, room = [], _BEST_QUALITY, _CHARACTERS
    for index, picture in enumerate(map(grey_picture, image)):
        share = room / (len(image) - index)
        while len(address := data_uri(picture, "jpeg", quality=quality)) > share and quality > 2 * _QUALITY_STEP:
            quality -= _QUALITY_STEP
        if len(address) < 0.7 * share:  # it was one noisy B-scan that lowered it
            quality = min(quality + _QUALITY_STEP, _BEST_QUALITY)
        addresses.append(address)
        room -= len(address)
    return addresses


def stored_bscans(report: Path, *, count: int) -> list[str] | None:
    """The addresses that `encode_bscans` gave, which end the page: a result keeps no other copy of its scan."""
    try:
        addresses = re.findall(rb"data:image/jpeg;base64,[\w+/=]+", report.read_bytes())
    except OSError:
        return None
    return [address.decode() for address in addresses[-count:]] if len(addresses) >= count else None
