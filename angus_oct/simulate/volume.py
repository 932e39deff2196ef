"""Coherent volumes of one eye, with known lesion volumes."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import torch
from monai.data import MetaTensor
from torch import Tensor

from angus_oct.errors import InputError
from angus_oct.io.scan import Laterality, ScanInfo
from angus_oct.simulate.chance import Chance
from angus_oct.simulate.devices import VENDORS
from angus_oct.simulate.diseases import DISEASES, LESION_NAMES
from angus_oct.simulate.field import Field
from angus_oct.simulate.scene import concatenate, pass_sizes, render

Option = TypeVar("Option")


@dataclass(frozen=True, kw_only=True)
class SimulatedVolume:
    """A macular cube and its exact labels, on the CPU.

    Attributes:
        scan: uint8 (1, lateral, axial, B-scan), with a full `ScanInfo`.
        lesions, layers: as in `Simulated`, on the scan's grid.
        surfaces: (11, lateral, B-scan).
        fovea_mm: from the middle of the first column and from the first B-scan.
        volumes_nl: of each of `LESION_NAMES`: its voxels times their size.
    """

    scan: MetaTensor
    lesions: MetaTensor
    layers: MetaTensor
    surfaces: Tensor
    fovea_mm: tuple[float, float]
    volumes_nl: dict[str, float]


def simulate_volume(
    *,
    seed: int,
    vendor: str = "spectralis",
    shape: tuple[int, int, int] | None = None,
    spacing: tuple[float, float, float] | None = None,
    disease: str = "mixed",
    laterality: Laterality = "R",
    device: str | torch.device = "cpu",
) -> SimulatedVolume:
    """One eye, which the seed and the disease decide, as one vendor's device shows it.

    Args:
        shape: (lateral, axial, B-scan) pixels, in place of the vendor's. They cover the same field of view.
        spacing: the size of a pixel in mm, which then decides the field of view.
        disease: one of `DISEASES`. "mixed" has IRF, SRF and PED together.
    """
    scanner, findings = _look_up(VENDORS, vendor, "vendor"), _look_up(DISEASES, disease, "disease")
    nasal_angle = _look_up({"R": 0.0, "L": math.pi}, laterality, "laterality")
    width, depth, count = shape = shape or scanner.shape
    if min(width, depth) < 2 or count < 1 or (spacing and min(spacing) <= 0):
        raise InputError(f"Cannot simulate a volume of shape {shape} and spacing {spacing}.")
    lateral_mm, axial_mm, bscan_mm = spacing or (
        mm * usual / pixels for mm, usual, pixels in zip(scanner.spacing_mm, scanner.shape, shape, strict=True)
    )
    device = torch.device(device)
    noise = Chance(eyes=1, seed=seed + 2**40, device=device)
    off_x, off_y = noise.uniform(-0.15, 0.15, count=2).flatten().tolist()
    fovea_mm = ((width - 1) / 2 * lateral_mm + off_x, (count - 1) / 2 * bscan_mm + off_y)
    x = torch.arange(width, device=device)[:, None] * lateral_mm - fovea_mm[0]
    lines = torch.arange(count, device=device)[:, None, None] * bscan_mm - fovea_mm[1]
    one = torch.ones(1, 1, 1, device=device)

    parts = []
    for y in lines.split(pass_sizes(count, (width, depth), device)):
        field = Field(
            chance=Chance(eyes=1, seed=seed, device=device),  # every pass draws the same eye again
            x=x.expand(len(y), -1, -1),
            y=y.expand(-1, width, -1),
            focus_y=0 * one,
            nasal_angle=nasal_angle * one,
            lateral_mm=lateral_mm * one,
            axial_um=1000 * axial_mm * one,
            nominal=(lateral_mm, 1000 * axial_mm),
            depth=depth,
            framed=False,
        )
        part = render(field, diseases=(findings,), devices=(scanner.device,), noise=noise)
        parts.append(replace(part, image=part.image.mul_(255).round_().to(torch.uint8)))
    whole = concatenate(parts)

    info = ScanInfo(
        name=f"simulated-{disease}-{seed}",
        spacing_mm=(lateral_mm, axial_mm, bscan_mm),
        positions_mm=tuple(index * bscan_mm for index in range(count)),
        pattern="raster" if count > 1 else "line",
        laterality=laterality,
        lateral_direction="L",
        bscan_direction="S",
        region="macula",
        device=f"Simulated {vendor.title()}",
    )
    scan, lesions, layers = (
        info.attach(pixels.cpu().permute(1, 2, 3, 0)) for pixels in (whole.image, whole.lesions, whole.layers)
    )
    voxels = whole.lesions.flatten().bincount(minlength=len(LESION_NAMES) + 1)[1:].tolist()
    voxel_nl = 1000 * lateral_mm * axial_mm * bscan_mm
    return SimulatedVolume(
        scan=scan,
        lesions=lesions,
        layers=layers,
        surfaces=whole.surfaces.cpu().permute(1, 2, 0),
        fovea_mm=fovea_mm,
        volumes_nl={name: number * voxel_nl for name, number in zip(LESION_NAMES, voxels, strict=True)},
    )


def _look_up(options: dict[str, Option], name: str, what: str) -> Option:
    if name not in options:
        raise InputError(f"Unknown {what} {name!r}. Choose from {', '.join(options)}.")
    return options[name]
