"""PNG, JPEG, TIFF and BMP: one B-scan, a TIFF or animation with a page for each, or a folder with a file for each."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence
from PIL.PngImagePlugin import PngInfo

from angus_oct.errors import InputError
from angus_oct.io.formats import note, tiff
from angus_oct.io.formats.pixels import decode_each, refuse_colour, to_integers
from angus_oct.io.geometry import numbered_steps
from angus_oct.io.header import MAX_BSCAN_PIXELS, Header
from angus_oct.io.panels import find_window
from angus_oct.io.paths import numbers_in
from angus_oct.io.scan import ScanInfo
from angus_oct.io.source import ScanSource

TIFF_SUBFILE_TYPE, TIFF_PLANAR = 254, 284
PREVIEW, SEPARATE_PLANES = 1, 2
TINT = 8  # grey levels


def read(source: ScanSource) -> Header:
    files = source.files
    with open_picture(files[0]) as picture:
        size, pages = picture.size, len(page_numbers(picture))
        tags = getattr(picture, "tag_v2", {})
        text = tags.get(tiff.DESCRIPTION) or picture.info.get(note.KEY)
        spacing = tiff.calibration(tags, pages=pages)
    header = Header(
        shape=(*size, pages * len(files)),
        info=ScanInfo(spacing_mm=spacing),
        decode=lambda: _decode_pages(files[0]) if pages > 1 else decode_each(decode_file, files),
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


def page_numbers(picture: Image.Image) -> list[int]:
    """Of a TIFF's pages or an animation's frames, without the previews that some programs add."""
    count = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
    if picture.format != "TIFF" or count == 1:
        return list(range(count))
    pages = enumerate(ImageSequence.Iterator(picture))
    numbers = [number for number, page in pages if not _tag(page, TIFF_SUBFILE_TYPE, 0) & PREVIEW]
    picture.seek(0)
    return numbers or [0]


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


def _tag(picture: Image.Image, tag: int, default: Any) -> Any:
    return getattr(picture, "tag_v2", {}).get(tag, default)


def decode_file(file: Path) -> np.ndarray:
    with open_picture(file) as picture:
        if len(numbers := page_numbers(picture)) > 1:
            raise InputError(f"{file.name} has {len(numbers)} pages, where one B-scan is expected")
        try:
            picture.seek(numbers[0])
            return _grey(picture)
        except OSError as error:
            raise InputError(f"{file.name} is damaged or cut short ({error})") from error


def _decode_pages(file: Path) -> np.ndarray:
    pages: list[np.ndarray] = []
    with open_picture(file) as picture:
        size = picture.size
        for number in page_numbers(picture):
            picture.seek(number)
            if picture.size != size:
                raise InputError(f"page {len(pages) + 1} differs from the first in size, so they form no volume")
            pages.append(_grey(picture))
    return np.stack(pages)


def _grey(picture: Image.Image) -> np.ndarray:
    if picture.mode in ("1", "LA"):
        picture = picture.convert("L")
    if picture.mode != "P" and len(picture.getbands()) == 1:
        return np.asarray(picture)
    colours = picture if picture.mode in ("RGB", "RGBA") else picture.convert("RGBA")
    sample = np.asarray(colours.resize([-(-side // 8) for side in picture.size], Image.Resampling.NEAREST))
    planes = np.ascontiguousarray(sample.transpose(2, 0, 1)[:3])
    chroma = planes.max(axis=0) - planes.min(axis=0)
    if _tag(picture, TIFF_PLANAR, None) == SEPARATE_PLANES and (chroma > 0).mean() > 0.2:
        raise InputError(
            f"its {len(picture.getbands())} planes differ. If they are B-scans, save them as pages "
            "(in tifffile, with photometric='minisblack')"
        )
    # Green carries most of the luminance, and is exact for a copy of a grey scan.
    green = np.asarray(colours.getchannel("G"))
    if (chroma > TINT).mean() > 0.02:  # the fundus beside a B-scan may be in colour, but not the B-scan itself
        window, rgb = find_window(green), np.asarray(colours)
        refuse_colour(window.of(rgb) if window else rgb)
    return green
