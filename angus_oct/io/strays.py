"""The files beside scans that are none: masks, photographs and results."""

import math
import re
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageSequence

from angus_oct.errors import InputError
from angus_oct.io import looks
from angus_oct.io.formats import READERS, images, note
from angus_oct.io.naming import name_of
from angus_oct.io.panels import find_window
from angus_oct.io.paths import fold, suffix_of
from angus_oct.io.source import ScanSource

RESULTS_AND_MASKS = re.compile(
    r"(edited-)?((labels?|mask|anomaly|score|layers|uncertainty)\.nii(\.gz)?|overlay\.png)"
    r"|reference\.mhd|.*\.seg\.n(rrd|hdr)"
)
MASK_WORDS = r"masks?|labels?|labelmap|seg|segmentation|gt"
MASK_ENDING = re.compile(rf"[_. -]({MASK_WORDS}|overlay)$")
MASK_WORD = re.compile(rf"(?<![a-z])({MASK_WORDS})(?![a-z])")
MASK_VOLUMES = (".nii", ".nii.gz", ".mhd", ".mha", ".nrrd", ".nhdr", ".npy")
NOTE_OF_A_VOLUME = re.compile(r'"shape":\[\d+,\d+,(?!1\])')
PROBE_BYTES = 1 << 16
LARGEST_PACKED_MASK = 4 << 20


def named_as_strays(files: list[Path]) -> set[Path]:
    names = {file: fold(name_of(file)) for file in files}
    known = set(names.values())
    return {
        file
        for file, name in names.items()
        if RESULTS_AND_MASKS.fullmatch(file.name.lower())
        or (MASK_ENDING.search(name) and MASK_ENDING.sub("", name) in known)
    }


def is_mask_volume(source: ScanSource) -> bool:
    """Only a file that is nearly empty, or far smaller than its pixels, is decoded to find out."""
    if suffix_of(source.path) not in MASK_VOLUMES or not source.files:
        return False
    try:
        size = source.files[-1].stat().st_size
        with source.files[-1].open("rb") as file:
            file.seek(size // 2)
            is_plain = len(set(file.read(PROBE_BYTES))) <= 2 * looks.MOST_LABELS
        if not is_plain and size > LARGEST_PACKED_MASK:
            return False
        header = READERS[suffix_of(source.path)].read(source)
        if header.classes:
            return True
        return (is_plain or size < math.prod(header.shape) / 4) and _is_mask(header.decode(), source.path)
    except Exception:  # reading meets the same fault, and reports it
        return False


class Picture:
    """A picture file, decoded no sooner than is needed. A damaged one counts as a B-scan, and fails when it is read.

    Attributes:
        is_of_a_volume: whether `write_scan` wrote it as one of several.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        self.size: tuple[int, int] | None = None
        self.pages, self.is_of_a_volume = 1, False
        with suppress(Exception), images.open_picture(file) as picture:
            self.size, self.pages = picture.size, len(images.page_numbers(picture))
            self.is_of_a_volume = bool(NOTE_OF_A_VOLUME.search(str(picture.info.get(note.KEY))))

    @property
    def is_mask(self) -> bool:
        return self._kind == "mask"

    @property
    def is_blank(self) -> bool:
        return self._kind == "blank"

    @property
    def is_photograph(self) -> bool:
        return self._kind == "photograph"

    @property
    def is_stray(self) -> bool:
        return self.is_mask or self.is_photograph

    def outline(self) -> np.ndarray | None:
        """For `resemblance`, if there is anything to see."""
        pixels = _brightness(self.file)
        pixels = None if pixels is None else _bscan_in(pixels)
        return looks.outline(pixels) if pixels is not None and looks.has_features(pixels) else None

    @cached_property
    def _kind(self) -> Literal["mask", "blank", "photograph", "bscan"]:
        pixels = _brightness(self.file)
        if pixels is not None and looks.is_label_map(pixels):
            if self.pages > 1 and not np.ptp(pixels):
                pixels = _brightness(self.file, every_page=True)
            return "mask" if pixels is not None and _is_mask(pixels, self.file) else "blank"
        if pixels is None or self.pages > 1 or not looks.is_photograph(pixels):
            return "bscan"
        return "photograph" if _bscan_in(pixels) is pixels else "bscan"


def _is_mask(pixels: np.ndarray, file: Path) -> bool:
    """An empty one is told from a blank scan, which must be reported, only by its name."""
    return looks.is_label_map(pixels) and (pixels.min() != pixels.max() or bool(MASK_WORD.search(fold(file.name))))


def _bscan_in(pixels: np.ndarray) -> np.ndarray | None:
    try:
        return window.of(pixels) if (window := find_window(pixels)) else pixels
    except InputError:
        return None


def _brightness(file: Path, *, every_page: bool = False) -> np.ndarray | None:
    """A colour's brightest channel, in which a false-colour scan still shows a retina."""
    try:
        with images.open_picture(file) as picture:
            pages = [
                _brightest_channel(page) for page in islice(ImageSequence.Iterator(picture), None if every_page else 1)
            ]
        return np.concatenate(pages)
    except Exception:  # reading meets the same fault, and reports it
        return None


def _brightest_channel(page: Image.Image) -> np.ndarray:
    if page.mode != "P" and len(page.getbands()) == 1:
        return np.asarray(page.convert("L") if page.mode == "1" else page)
    return np.maximum.reduce([np.asarray(channel) for channel in page.convert("RGB").split()])
