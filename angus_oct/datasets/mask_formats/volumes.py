"""Masks in NIfTI, MetaImage and NRRD, and among them 3D Slicer's .seg.nrrd with its named segments in layers."""

import re
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from angus_oct.datasets.mask_formats.drawing import Drawing, Segment, draw_segments, greys_or_colours
from angus_oct.errors import InputError
from angus_oct.io.formats.placement import LPS_TO_RAS
from angus_oct.io.header import Header, check_size, three_axes
from angus_oct.io.paths import suffix_of


def read(path: Path, header: Header) -> Drawing:
    """A scan's reader would keep only the green of a colour."""
    if suffix_of(path) in (".nii", ".nii.gz"):
        image: Any = nibabel.load(path, mmap=False)
        rgb = structured_to_unstructured(np.asarray(image.dataobj).T) if image.get_data_dtype().names else None
    else:
        reader = open_itk(path)
        rgb = _itk_pixels(reader) if reader.GetNumberOfComponents() > 1 else None
    if rgb is not None and rgb.max() == 1:
        raise InputError("the mask has a channel for each class; save it with the labels 0, 1, 2, ... in one channel")
    pixels = header.decode() if rgb is None else greys_or_colours(rgb).reshape(header.shape[::-1])
    names = {label: name for name, label in (header.classes or {}).items()}
    return Drawing(pixels=pixels, affine=header.info.stored_affine if header.info.placement else None, names=names)


def read_segmentation(reader: Any) -> Drawing:
    layers = _itk_pixels(reader)
    if layers[..., 0].size == 1:  # Slicer's way to store no pixels at all
        layers = layers[:0, :0, :0]
    fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    numbers = sorted({int(match[1]) for key in fields if (match := re.match(r"Segment(\d+)_", key))})
    segments = []
    marked = [np.flatnonzero(layer) for layer in np.moveaxis(layers, -1, 0)]
    stored = layers.reshape(-1, len(marked))
    for number in numbers:
        # Before Slicer 4.11, each segment had a layer to itself, and no value.
        value = int(fields.get(f"Segment{number}_LabelValue", 0))
        layer = int(fields.get(f"Segment{number}_Layer", 0 if value else number))
        if layer >= len(marked):
            raise InputError(f"a segment lies in layer {layer + 1}, but the file has only {len(marked)}")
        own = stored[marked[layer], layer] == value if value else np.ones(len(marked[layer]), bool)
        segments.append(Segment(fields.get(f"Segment{number}_Name", ""), value or number + 1, marked[layer][own]))
        marked[layer] = marked[layer][~own]
    if any(map(len, marked)):
        raise InputError("the mask holds values that belong to none of its segments; save it again in 3D Slicer")
    count, rows, columns, _ = layers.shape
    return draw_segments(segments, shape=(columns, rows, count), affine=_itk_affine(reader))


def open_itk(path: Path) -> Any:
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def has_segments(reader: Any) -> bool:
    return any(key.startswith(("Segment0_", "Segmentation_")) for key in reader.GetMetaDataKeys())


def _itk_pixels(reader: Any) -> np.ndarray:
    """(third axis, second, first, component)."""
    import SimpleITK

    (columns, rows, count), components = three_axes(reader.GetSize()), reader.GetNumberOfComponents()
    check_size((columns, rows, count * components))
    return SimpleITK.GetArrayFromImage(reader.Execute()).reshape(count, rows, columns, components)


def _itk_affine(reader: Any) -> np.ndarray:
    affine, axes = np.eye(4), reader.GetDimension()
    affine[:axes, :axes] = np.reshape(reader.GetDirection(), (axes, axes)) * reader.GetSpacing()
    affine[:axes, 3] = reader.GetOrigin()
    return LPS_TO_RAS @ affine
