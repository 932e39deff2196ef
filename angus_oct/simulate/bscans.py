"""Independent B-scans, for training."""

import math
from dataclasses import replace

import torch

from angus_oct.errors import InputError
from angus_oct.simulate.chance import Chance
from angus_oct.simulate.devices import ANY_DEVICE, SPECKLED
from angus_oct.simulate.diseases import CLINIC, HEALTHY
from angus_oct.simulate.field import Field
from angus_oct.simulate.optics import BRIGHT_RPE, acquire
from angus_oct.simulate.scene import Simulated, concatenate, pass_sizes, render
from angus_transforms import rescale_bscans

LATERAL_MM, AXIAL_UM = 0.0117, 3.9


def simulate_bscans(
    count: int,
    *,
    size: tuple[int, int] = (512, 496),
    healthy: bool = False,
    through_disc: bool = False,
    seed: int,
    device: str | torch.device = "cpu",
) -> Simulated:
    """B-scans of different eyes and scanners, at about the models' spacing.

    Args:
        size: (lateral, axial) pixels. A smaller B-scan shows less of the eye.
        healthy: only normal eyes, at a narrower range of axial scales.
        through_disc: each shows the optic disc, or ends at its rim.
        seed: the same arguments give the same B-scans on the same kind of device.
    """
    if count < 1 or min(size) < 2:
        raise InputError(f"Cannot simulate {count} B-scans of size {size}.")
    device = torch.device(device)
    chance = Chance(eyes=count, seed=seed, device=device)
    parts = []
    for eyes in pass_sizes(count, size, device):
        chance.eyes = eyes
        field = _random_field(chance, size, healthy)
        field = _moved_to_disc(field) if through_disc else field
        parts.append(render(field, diseases=(HEALTHY,) if healthy else CLINIC, devices=ANY_DEVICE, noise=chance))
    return concatenate(parts)


def rescan(bscans: torch.Tensor, *, seed: int) -> torch.Tensor:
    """Spectralis B-scans (count, 1, lateral, axial) as a device with strong speckle shows them; both rescaled."""
    chance = Chance(eyes=len(bscans), seed=seed, device=bscans.device)
    field, device = _random_field(chance, (bscans.shape[2], bscans.shape[3]), True), chance.choose((SPECKLED,))
    shown = acquire(bscans[:, 0] * BRIGHT_RPE * 1.1, field.x, field, device, chance).clamp_(0, 1)
    return rescale_bscans(shown[:, None], inverted=False)


def _random_field(chance: Chance, size: tuple[int, int], healthy: bool) -> Field:
    """Lines through the fovea or beside it, mostly horizontal, and most often near the nominal scale."""
    width, depth = size
    lateral_mm = LATERAL_MM * chance.log_uniform(0.5, 1.7) ** chance.uniform(0.2, 1)
    axial_zoom = chance.log_uniform(0.85, 1.2) if healthy else chance.log_uniform(0.62, 1.65) ** chance.uniform(0.2, 1)
    columns = torch.arange(width, device=chance.device)[:, None] - (width - 1) / 2
    nasal_angle = math.pi * (chance.happens(0.5) + chance.happens(0.2) * chance.uniform())
    x = columns * lateral_mm + chance.normal(0.4) + chance.happens(0.4) * chance.uniform(-2, 3) * nasal_angle.cos()
    y = torch.lerp(chance.normal(0.12), chance.uniform(-3.2, 3.2) * chance.uniform(0.3, 1), chance.happens(0.62))
    return Field(
        chance=chance,
        x=x,
        y=y.expand_as(x),
        focus_y=y,
        nasal_angle=nasal_angle,
        lateral_mm=lateral_mm,
        axial_um=AXIAL_UM * axial_zoom,
        nominal=(LATERAL_MM, AXIAL_UM),
        depth=depth,
        framed=True,
    )


def _moved_to_disc(field: Field) -> Field:
    chance = field.chance
    side = 2 * chance.happens(0.5) - 1
    x = field.x - field.x[:, -1:] + chance.uniform(3.8, 4.5) + chance.happens(0.4) * chance.uniform(0, 2)
    y = chance.uniform(-0.3, 1.1)
    x = torch.where(side > 0, x, -x.flip(1))
    return replace(field, x=x, y=y.expand_as(x), focus_y=y, nasal_angle=math.pi * (side < 0))
