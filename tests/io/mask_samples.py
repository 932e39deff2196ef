"""Masks as 3D Slicer and ITK write them."""

import gzip

import numpy as np
import SimpleITK

from tests.io.samples import SPACING


def save_slicer(path, layers, segments, *, start=(0, 0, 0)):
    """`layers` is (layer, B-scan, axial, lateral). A segment is (name, value, layer), or before 4.11 its name."""
    listed = len(layers) > 1
    x, y, z = SPACING
    lines = [
        "NRRD0004",
        "type: unsigned char",
        f"dimension: {3 + listed}",
        "space: left-posterior-superior",
        "sizes: " + " ".join(map(str, [len(layers)] * listed + list(layers.shape[:0:-1]))),
        f"space directions: {'none ' * listed}({-x},0,0) (0,{-y},0) (0,0,{z})",
        f"kinds: {'list ' * listed}domain domain domain",
        "encoding: gzip",
        f"space origin: ({-x * start[0]},{-y * start[1]},{z * start[2]})",
        "Segmentation_MasterRepresentation:=Binary labelmap",
    ]
    for number, segment in enumerate(segments):
        fields = zip(("Name", "LabelValue", "Layer"), [segment] if isinstance(segment, str) else segment, strict=False)
        lines += [f"Segment{number}_{key}:={value}" for key, value in fields]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("\n".join(lines).encode() + b"\n\n" + gzip.compress(np.moveaxis(layers, 0, -1).tobytes()))
    return path


def itk_image(pixels, *, origin=(3.0, -2.0, 7.0), direction=(0, 1, 0, 0, 0, -1, -1, 0, 0)):
    image = SimpleITK.GetImageFromArray(pixels)
    image.SetSpacing(SPACING)
    image.SetOrigin(origin)
    image.SetDirection(direction)
    return image


def save_itk(path, image):
    SimpleITK.WriteImage(image, str(path))
    return path
