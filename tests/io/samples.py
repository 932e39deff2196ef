"""Small files of every format. Those of the vendors are packed here, field by field, without our writers."""

import io
import struct

import numpy as np
import torch
from PIL import Image

from angus_oct.io import ScanInfo, write_volume

SPACING = (0.0117, 0.0039, 0.125)
INFO = ScanInfo(
    spacing_mm=SPACING,
    positions_mm=(0.0, 0.125, 0.25, 0.375, 0.5),
    pattern="raster",
    laterality="L",
    lateral_direction="L",
    bscan_direction="S",
    region="macula",
    acquired="2024-03-05T09:30:15",
    device="Acme Scanner",
    patient_key="key-01234567-0123456789abcdef",
)
MARCH_2024 = 133541046150000000  # INFO.acquired, in Windows' ticks


def bscans(count=5):
    """As files store them, (B-scan, axial, lateral). No two sides are equal, so that swapped axes show."""
    return np.random.default_rng(0).integers(1, 250, (count, 32, 48), dtype=np.uint8)


def as_scan(pixels, info=INFO):
    return info.attach(pixels.T[None])


def pixels_of(scan):
    return scan.as_subclass(torch.Tensor)[0].numpy().T


def save_picture(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def save_volume(path, pixels, info=INFO):
    write_volume(path, pixels.T[None], info)
    return path


def mask(*values, size=4):
    """One B-scan's mask with a square of each value."""
    pixels = np.zeros((32, 48), np.uint8)
    for index, value in enumerate(values):
        pixels[2 : 2 + size, 2 + 9 * index : 2 + 9 * index + size] = value
    return pixels


def with_palette(indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(bytes(np.ravel(colours).tolist()))
    return picture


def raster(count=5):
    """Each B-scan's start and end on the fundus, from the inferior one upwards, as a Spectralis takes them."""
    return [(1.0, 5 - 0.125 * index, 1.5616, 5 - 0.125 * index) for index in range(count)]


def star(count=5):
    angles = np.pi * np.arange(count) / count
    return [(3 - np.cos(angle), 3 - np.sin(angle), 3 + np.cos(angle), 3 + np.sin(angle)) for angle in angles]


def linear(pixels):
    return (np.exp(pixels / 255 * 8.285 - 8.3) - 2.44e-4).astype(np.float32)


def save_xml(folder, *series):
    """Each series is (eye, B-scans, lines); a line of two numbers is a circle's centre."""
    parts = []
    for number, (eye, pixels, lines) in enumerate(series):
        save_picture(folder / f"F{number}.tif", np.zeros((40, 40), np.uint8))
        images = [_xml_image("LOCALIZER", eye, f"F{number}.tif", "")]
        for index, (bscan, line) in enumerate(zip(pixels, lines, strict=True)):
            name = f"{number}A{99 - index}.tif"  # the names say nothing about the order
            save_picture(folder / name, np.dstack([bscan] * 3))
            points = {"Center": line} if len(line) == 2 else {"Start": line[:2], "End": line[2:]}
            place = "".join(f"<{tag}><Coord><X>{x}</X><Y>{y}</Y></Coord></{tag}>" for tag, (x, y) in points.items())
            images.append(_xml_image("OCT", eye, name, place))
        parts.append(f"<Series>{''.join(images)}</Series>")
    date = "<StudyDate><Date><Year>2024</Year><Month>3</Month><Day>5</Day></Date></StudyDate>"
    patient = (
        f"<Patient><PatientID>77</PatientID><LastName>Doe</LastName><Study>{date}{''.join(parts)}</Study></Patient>"
    )
    (folder / "5EF03DB0.xml").write_text(f"<HEDX><BODY>{patient}</BODY></HEDX>")
    return folder


def _xml_image(kind, eye, name, place):
    return (
        f"<Image><Laterality>{eye}</Laterality><ImageType><Type>{kind}</Type></ImageType>"
        "<AcquisitionTime><Time><Hour>9</Hour><Minute>30</Minute><Second>15.2</Second></Time></AcquisitionTime>"
        "<OphthalmicAcquisitionContext><Width>48</Width><Height>32</Height><ScaleX>0.0117</ScaleX>"
        f"<ScaleY>0.0039</ScaleY>{place}</OphthalmicAcquisitionContext>"
        rf"<ImageData><ExamURL>file:///C:\Export\{name}</ExamURL></ImageData></Image>"
    )


def save_vol(path, intensities, lines, *, pattern=3, identifier=b"77", ticks=MARCH_2024):
    count, rows, columns = intensities.shape
    header_size = 256 + 2 * 4 * columns
    sizes = (columns, count, rows, 0.0117, 0.125, 0.0039, 8, 8, 0.01, 0.01, 30, 0.0)
    fields = (b"OS", ticks, pattern, header_size, identifier)
    content = struct.pack("<12s3i3d2i2did4sQii36x24s", b"HSF-OCT-103", *sizes, *fields).ljust(2048, b"\0")
    content += bytes(range(64))
    for bscan, line in zip(intensities, lines, strict=True):
        content += struct.pack("<12si4d2i", b"HSF-BS-103", header_size, *line, 2, 256).ljust(header_size, b"\0")
        content += bscan.tobytes()
    path.write_bytes(content)
    return path


def e2e_records(*series, surname=b"Doe"):
    """Each series is (eye, B-scans as the format's 16-bit floats, lines in degrees). A record is (ids, kind, data)."""
    records = [((1, -1, -1, -1), 9, struct.pack("<31s66sI1s25s4x", b"Jo", surname, 0, b"F", b"77"))]
    for number, (eye, codes, lines) in enumerate(series, 1):
        records.append(((1, 1, number, -1), 11, (bytes(14) + eye.encode()).ljust(27, b"\0")))
        for index, (bscan, line) in enumerate(zip(codes, lines, strict=True)):
            ids = (1, 1, number, 2 * index)
            meta = struct.pack("<4x2I4f8xf20x4I12xQ", 32, 48, *line, 0.0039, 48, len(codes), index, 3, MARCH_2024)
            image = struct.pack("<5I", bscan.nbytes, 35652097, bscan.size, 32, 48) + bscan.tobytes()
            records += [(ids, 10004, meta.ljust(428, b"\0")), (ids, 1 << 30, image)]
    return records


def pack_e2e(records):
    """A record without data points beyond the file."""
    directory, containers = b"", b""
    for index, (ids, kind, data) in enumerate(records):
        start = 140 + 44 * len(records) + len(containers) if data else 10**8
        directory += struct.pack("<3I4x4iH2xI4x", 140 + 44 * index, start, len(data), *ids, 1, kind)
        containers += struct.pack("<12s8x2I4x4iH2xI4x", b"MDbData", start, len(data), *ids, 1, kind) + data
    heads = b"".join(struct.pack("<12s24x2I8x", name, len(records), 88) for name in (b"MDbMDir", b"MDbDir"))
    return struct.pack("<12s24x", b"CMDb") + heads + directory + containers


def save_e2e(path, *series):
    path.write_bytes(pack_e2e(e2e_records(*series)))
    return path


def topcon_pictures(pixels, mode=2):
    pictures = struct.pack("<B6I", mode, 0, 0, 48, 32, len(pixels), 0)
    for bscan in pixels:
        encoded = io.BytesIO()
        Image.fromarray(bscan).save(encoded, "JPEG2000", no_jp2=True)
        pictures += struct.pack("<I", encoded.tell()) + encoded.getvalue()
    return pictures


def save_fda(path, pixels, *, mode=2, fixation=2, holder="IMG_JPEG", **other_chunks):
    """Other chunks are added, replace those of their name, or, if `None`, remove them."""
    raw = struct.pack("<B4IBI", mode, 48, 32, 16, len(pixels), 0, pixels.nbytes) + pixels.tobytes()
    chunks = {
        "HW_INFO_03": b"Maestro".ljust(100, b"\0"),
        "PATIENT_INFO_02": struct.pack("32s32s32s8xB510x", b"77", b"Jo", b"Doe", 1),
        "CAPTURE_INFO_02": struct.pack("<BBI100s6H", 1, 0, 0, b"", 2024, 3, 5, 9, 30, 15),
        "PARAM_SCAN_04": struct.pack("<3xB8x5d2x", fixation, 48 * 0.0117, len(pixels) * 0.125, 3.9, 0, 0),
        holder: topcon_pictures(pixels, mode) if holder == "IMG_JPEG" else raw,
    } | other_chunks
    body = b"".join(topcon_chunk(name, data) for name, data in chunks.items() if data is not None)
    path.write_bytes(b"FOCTFDA" + bytes(8) + body + b"\0")
    return path


def topcon_chunk(name, data):
    return bytes([1 + len(name)]) + f"@{name}".encode() + struct.pack("<I", len(data)) + data
