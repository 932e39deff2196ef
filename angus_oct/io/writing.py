"""Write scans and results."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from angus_oct.errors import InputError
from angus_oct.io.formats import WRITERS, nifti
from angus_oct.io.formats.placement import placement_of
from angus_oct.io.paths import PathLike, suffix_of
from angus_oct.io.scan import ScanInfo


def write_volume(
    path: PathLike, pixels: np.ndarray | torch.Tensor, info: ScanInfo, classes: Mapping[str, int] | None = None
) -> None:
    """Write labels or scores of shape (1, lateral, axial, B-scan) as NIfTI, on their source's grid and geometry.

    Args:
        classes: the label of each class by name, which the file then carries with it.
    """
    stored = info.view.put_back(_file_order(pixels)) if info.view else _file_order(pixels)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nifti.write(Path(path), stored, info, classes)


def write_scan(path: PathLike, scan: torch.Tensor) -> None:
    """Write a scan as it was read, upright and with its true spacing, in the format of the path's extension.

    A path without one becomes a folder of PNG files.
    """
    path = Path(path)
    writer = WRITERS.get(suffix_of(path))
    if writer is None:
        raise InputError(f"{path}: scans are written as {', '.join(filter(None, WRITERS))} or as a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    info = ScanInfo.of(scan)
    writer(path, _file_order(scan), replace(info, placement=placement_of(info.affine), view=None))


def _file_order(pixels: np.ndarray | torch.Tensor) -> np.ndarray:
    tensor = torch.as_tensor(pixels).as_subclass(torch.Tensor).detach()
    if tensor.ndim != 4 or len(tensor) != 1:
        raise ValueError(f"expected the shape (1, lateral, axial, B-scan), not {tuple(tensor.shape)}")
    if tensor.dtype != torch.uint8:
        tensor = tensor.to(torch.uint8 if tensor.dtype == torch.bool else torch.float32)
    volume = tensor[0]
    if volume.is_contiguous():  # two plain transpositions use the cache far better than one reversal of three axes
        volume = volume.flatten(0, 1).T.contiguous().T.unflatten(0, volume.shape[:2])
    return volume.permute(2, 1, 0).contiguous().cpu().numpy()
