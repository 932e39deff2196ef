"""A result's folder for review: the scan and its labels, as ITK-SNAP and 3D Slicer open them together."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import torch

from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.io import ScanInfo, write_volume
from angus_oct.io.files import write_whole
from angus_oct.io.formats.placement import LPS_TO_RAS, placement_of
from angus_oct.quantify.classes import ClassStyle, class_styles
from angus_oct.results.edits import IMAGE, OFFER, REVIEW, SEGMENTATION, Labels, read_offer
from angus_oct.results.record import LABELS, file_digest, read_record, voxel_digest

WORKSPACE, SCENE, LEGEND = "review.itksnap", "review.mrml", "labels.txt"
FORMAT_VERSION = 1
UNGRADED_STYLE = ClassStyle(name="not graded", label=NOT_GRADED, title="Not graded", colour="#969696")
# ITK-SNAP looks for a workspace's files beside it whenever it was saved elsewhere, so no true path is needed.
SAVED_IN = "/review"


def prepare_review(folder: Path, *, scan: torch.Tensor, labels: Labels) -> None:
    """Fill a result's folder for review, or bring it up to date."""
    review, info = folder / REVIEW, _as_shown(ScanInfo.of(scan))
    partial = review / f".{IMAGE}"
    write_volume(partial, scan, info)
    partial.replace(review / IMAGE)
    fullest = int(np.count_nonzero(labels.frames, axis=(1, 2)).argmax())
    write_whole(review / SCENE, _scene(folder.name, info.affine, shape=scan.shape[1:], bscan=fullest))
    _offer_labels(folder, labels, info)


def _offer_labels(folder: Path, labels: Labels, info: ScanInfo) -> None:
    """A label file that was saved since it was read stays."""
    review = folder / REVIEW
    styles = [*class_styles(labels.classes), UNGRADED_STYLE]
    digests = read_offer(folder).get("digests", {}) | {
        path.name: digest for path, digest in labels.read.items() if path.parent == review
    }
    drawn = labels.as_drawn
    stored = info.view.put_back(drawn) if info.view else drawn
    for name in (LABELS, SEGMENTATION):
        if name not in digests or not (review / name).exists() or file_digest(review / name) == digests[name]:
            partial = review / f".{name}"
            if name == LABELS:
                write_volume(partial, drawn.T[None], info, {style.name: style.label for style in styles})
            else:
                _write_segmentation(partial, stored, info, styles)
            digests[name] = file_digest(partial)
            partial.replace(review / name)
    offer = {"classes": labels.classes, "model": labels.model, "voxels": voxel_digest(drawn), "digests": digests}
    offer["input"] = (read_record(folder) or {}).get("input")
    write_whole(review / OFFER, json.dumps({"format_version": FORMAT_VERSION, **offer}, indent=2))
    write_whole(review / LEGEND, _legend(styles))
    write_whole(review / WORKSPACE, _workspace(folder.name, styles, shape=stored.shape[::-1]))


def _as_shown(info: ScanInfo) -> ScanInfo:
    """A scan whose file has no geometry gets ITK's default one, in which viewers show the vitreous on top."""
    return info if info.placement else replace(info, placement=placement_of(LPS_TO_RAS @ info.stored_affine))


def _rgb(style: ClassStyle) -> list[int]:
    return list(bytes.fromhex(style.colour[1:]))


def _words(numbers: Any) -> str:
    return " ".join(f"{number:.9g}" for number in np.ravel(numbers))


def _legend(styles: Sequence[ClassStyle]) -> str:
    """ITK-SNAP's label descriptions: value, colour, opacity, whether it shows in slices and in 3D, and name."""
    lines = [f'{style.label} {_words(_rgb(style))} 1 1 1 "{style.name}"' for style in styles]
    return "\n".join(['0 0 0 0 0 0 0 "Clear Label"', *lines, ""])


def _workspace(name: str, styles: Sequence[ClassStyle], *, shape: Sequence[int]) -> bytes:
    """ITK-SNAP takes the label table only if the image has the size that is stated beside it."""
    table = {
        f"Element[{index}]": {
            "Alpha": 255,
            "Color": _words(_rgb(style)),
            "Flags": "1 1",
            "Index": style.label,
            "Label": style.name,
        }
        for index, style in enumerate(styles)
    }
    image = {
        "AbsolutePath": f"{SAVED_IN}/{IMAGE}",
        "Role": "MainRole",
        "LayerMetaData": {"CustomNickName": name},
        "ProjectMetaData": {
            "Files": {"Grey": {"Dimensions": _words(shape)}},
            "IRIS": {"LabelTable": {"NumberOfElements": len(styles), **table}},
        },
    }
    layers = {"Layer[000]": image, "Layer[001]": {"AbsolutePath": f"{SAVED_IN}/{LABELS}", "Role": "SegmentationRole"}}
    registry = ElementTree.Element("registry")
    _fill_registry(registry, {"SaveLocation": SAVED_IN, "Version": "20190612", "Layers": layers})
    return _xml(registry)


def _fill_registry(parent: ElementTree.Element, content: Mapping[str, Any]) -> None:
    for key, value in content.items():
        if isinstance(value, Mapping):
            _fill_registry(ElementTree.SubElement(parent, "folder", key=key), value)
        else:
            ElementTree.SubElement(parent, "entry", key=key, value=str(value))


def _write_segmentation(path: Path, stored: np.ndarray, info: ScanInfo, styles: Sequence[ClassStyle]) -> None:
    """Slicer's .seg.nrrd, with a segment for every class, also for those that the scan does not show yet."""
    import SimpleITK

    image, affine = SimpleITK.GetImageFromArray(stored), LPS_TO_RAS @ info.stored_affine
    image.SetSpacing(np.linalg.norm(affine[:3, :3], axis=0).tolist())
    image.SetDirection((affine[:3, :3] / image.GetSpacing()).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    fields = {
        f"Segmentation_{key}": "Binary labelmap"
        for key in ("SourceRepresentation", "MasterRepresentation", "ContainedRepresentationNames")
    }
    extent = _words([(0, size - 1) for size in image.GetSize()])
    geometry = f"{_words(info.stored_affine)} {extent} ".replace(" ", ";")  # the grid that the editor paints on
    fields["Segmentation_ConversionParameters"] = f"Reference image geometry|{geometry}|The scan's grid&"
    fields["Segmentation_ReferenceImageExtentOffset"] = "0 0 0"
    for index, style in enumerate(styles):
        segment = {
            "ID": f"Segment_{style.label}",
            "Name": style.name,
            "LabelValue": style.label,
            "Layer": 0,
            "Extent": extent,
        }
        segment |= {"Color": _words(np.divide(_rgb(style), 255)), "NameAutoGenerated": 0, "ColorAutoGenerated": 0}
        fields |= {f"Segment{index}_{key}": str(value) for key, value in segment.items()}
    for key, value in fields.items():
        image.SetMetaData(key, value)
    SimpleITK.WriteImage(image, str(path), useCompression=True)


def _scene(name: str, affine: np.ndarray, *, shape: Sequence[int], bscan: int) -> bytes:
    """A Slicer scene whose one view lies in a B-scan's plane, upright and filled by it."""
    steps = np.linalg.norm(affine[:3, :3], axis=0)
    view = np.eye(4)
    view[:3, :2] = affine[:3, :2] / steps[:2] * (1, -1)
    view[:3, 2] = np.cross(view[:3, 0], view[:3, 1])
    view[:, 3] = affine @ ((shape[0] - 1) / 2, (shape[1] - 1) / 2, bscan, 1)
    side = max(shape[0] * steps[0], shape[1] * steps[1])
    image, labels = "vtkMRMLScalarVolumeNode1", "vtkMRMLSegmentationNode1"
    red = {"singletonTag": "Red", "layoutName": "Red"}
    nodes = {
        "VolumeArchetypeStorage": {"id": "vtkMRMLVolumeArchetypeStorageNode1", "fileName": IMAGE},
        "VolumeDisplay": {
            "id": "vtkMRMLScalarVolumeDisplayNode1",
            "colorNodeID": "vtkMRMLColorTableNodeGrey",
            "autoWindowLevel": "1",
        },
        "Volume": {
            "id": image,
            "name": name,
            "references": "display:vtkMRMLScalarVolumeDisplayNode1;storage:vtkMRMLVolumeArchetypeStorageNode1;",
        },
        "SegmentationStorage": {"id": "vtkMRMLSegmentationStorageNode1", "fileName": SEGMENTATION},
        "SegmentationDisplay": {"id": "vtkMRMLSegmentationDisplayNode1"},
        "Segmentation": {
            "id": labels,
            "name": "labels",
            "references": "display:vtkMRMLSegmentationDisplayNode1;storage:vtkMRMLSegmentationStorageNode1;"
            f"referenceImageGeometryRef:{image};",
        },
        "Slice": {
            "id": "vtkMRMLSliceNodeRed",
            **red,
            "layoutLabel": "R",
            "layoutColor": "0.952941 0.290196 0.2",
            "sliceToRAS": _words(view),
            "fieldOfView": _words((side, side, 1)),
            "dimensions": "512 512 1",
        },
        "SliceComposite": {"id": "vtkMRMLSliceCompositeNodeRed", **red, "references": f"backgroundVolume:{image};"},
        "Layout": {
            "id": "vtkMRMLLayoutNodevtkMRMLLayoutNode",
            "singletonTag": "vtkMRMLLayoutNode",
            "currentViewArrangement": "6",  # the red view alone
        },
    }
    scene = ElementTree.Element("MRML", version="Slicer4.4.0")
    for tag, attributes in nodes.items():
        ElementTree.SubElement(scene, tag, attributes)
    return _xml(scene)


def _xml(root: ElementTree.Element) -> bytes:
    ElementTree.indent(root)
    return ElementTree.tostring(root, "UTF-8", xml_declaration=True)
