"""PNG, JPEG, TIFF and BMP: one B-scan, a TIFF with a page for each, or a folder with a file for each."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence
from PIL.PngImagePlugin import PngInfo

from angus_oct.errors import InputError
from angus_oct.io.formats import note, tiff
from angus_oct.io.formats.pixels import decode_each, to_grey, to_integers
from angus_oct.io.geometry import numbered_steps
from angus_oct.io.header import MAX_BSCAN_PIXELS, Header
from angus_oct.io.scan import ScanInfo
from angus_oct.io.series import numbers_in
from angus_oct.io.source import ScanSource


def read(source: ScanSource) -> Header:
    files = source.files
    with open_picture(files[0]) as picture:
        size, pages = picture.size, _pages(picture)
        tags = getattr(picture, "tag_v2", {})
        text = tags.get(tiff.DESCRIPTION) or picture.info.get(note.KEY)
        spacing = tiff.calibration(tags, pages=pages)
    header = Header(
        shape=(*size, pages * len(files)),
        info=ScanInfo(spacing_mm=spacing),
        decode=lambda: _decode_pages(files[0]) if pages > 1 else decode_files(files),
        steps=numbered_steps(numbers) if (numbers := numbers_in(files)) else None,
    )
    return note.apply(text, header)


def open_picture(file: Path) -> Image.Image:
    try:
        return Image.open(file, formats=("PNG", "JPEG", "TIFF", "BMP", "GIF"))
    except Image.DecompressionBombError as error:
        raise InputError(f"{file.name} is past the limit of {MAX_BSCAN_PIXELS:,} pixels in a B-scan") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{file.name} is damaged, or is no PNG, JPEG, TIFF or BMP picture") from error


def decode_files(files: Sequence[Path]) -> np.ndarray:
    return decode_each(_decode_file, files)


def form_a_volume(files: Sequence[Path]) -> bool:
    """Whether pictures share a size and their names differ in one number alone."""
    if numbers_in(files) is None:
        return False
    sizes = set()
    for file in files:
        try:
            with open_picture(file) as picture:
                sizes.add((*picture.size, _pages(picture)))
        except (InputError, OSError):  # a damaged B-scan fails its volume, and does not break it up
            continue
    return len(sizes) == 1 and sizes.pop()[2] == 1


def write_png(path: Path, pixels: np.ndarray, info: ScanInfo) -> None:
    if len(pixels) > 1:
        raise InputError(f"{path}: a PNG holds one B-scan, not {len(pixels)}; leave out the extension to get a folder")
    _write_pngs([path], pixels, info)


def write_folder(path: Path, pixels: np.ndarray, info: ScanInfo) -> None:
    files = [path / f"bscan_{index:03}.png" for index in range(len(pixels))]
    path.mkdir(exist_ok=True)
    if set(path.glob("*.png")) - set(files):
        raise InputError(f"{path}: the folder holds other pictures, which would be read as part of the scan")
    _write_pngs(files, pixels, info)


def write_tiff(path: Path, pixels: np.ndarray, info: ScanInfo) -> None:
    first, *others = map(Image.fromarray, pixels)
    first.save(path, save_all=True, append_images=others, description=note.compose(info, pixels))


def _write_pngs(files: list[Path], pixels: np.ndarray, info: ScanInfo) -> None:
    text = PngInfo()
    text.add_text(note.KEY, note.compose(info, pixels))
    for file, bscan in zip(files, to_integers(pixels), strict=True):
        Image.fromarray(bscan).save(file, pnginfo=text, compress_level=1)


def _pages(picture: Image.Image) -> int:
    return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)  # a camera adds previews to its JPEG


def _decode_file(file: Path) -> np.ndarray:
    with open_picture(file) as picture:
        if _pages(picture) > 1:
            raise InputError(f"{file.name} has {_pages(picture)} pages where one B-scan is expected")
        try:
            return _grey(picture)
        except OSError as error:
            raise InputError(f"{file.name} is damaged or cut short ({error})") from error


def _decode_pages(file: Path) -> np.ndarray:
    pages: list[np.ndarray] = []
    with open_picture(file) as picture:
        size = picture.size
        for page in ImageSequence.Iterator(picture):
            if page.size != size:
                raise InputError(f"page {len(pages) + 1} differs from the first in size, so they form no volume")
            pages.append(_grey(page))
    return np.stack(pages)


def _grey(picture: Image.Image) -> np.ndarray:
    if picture.mode in ("1", "LA"):
        picture = picture.convert("L")
    if picture.mode == "P" or len(picture.getbands()) > 1:
        return to_grey(np.asarray(picture if picture.mode in ("RGB", "RGBA") else picture.convert("RGBA")))
    return np.asarray(picture)
