"""From the brightness of tissue to a device's B-scan: illumination, point spread, speckle, noise and display."""

import torch
from torch import Tensor
from torch.nn import functional as F

from angus_oct.simulate.chance import Chance
from angus_oct.simulate.devices import Device
from angus_oct.simulate.field import Field
from angus_oct.simulate.painting import blur, convolve, gaussian_taps, ramp

BRIGHT_RPE = 0.82


def acquire(tissue: Tensor, bruch: Tensor, field: Field, device: Device, noise: Chance) -> Tensor:
    """`noise` draws what differs from one B-scan of an eye to the next."""
    chance = field.chance
    # Blurring the brightness, not the intensity, keeps each surface at half the height of its edge, as a device has it.
    signal = blur(tissue, chance.uniform(0.005, 0.011) / field.lateral_mm, device.resolution_um / field.axial_um)
    mirrored = chance.happens(device.mirror) * chance.uniform(0.3, 0.75) * (field.rows > bruch + 250 / field.axial_um)
    signal = signal.maximum(F.avg_pool1d(signal, 9, 1, 4).flip(2).mul_(mirrored))
    signal.mul_(_illumination(field, device))
    fall_off = (0.45 - field.rows / field.depth) * device.uneven * chance.uniform(0, 0.6)
    signal.mul_(fall_off.exp())

    lateral, axial = (gaussian_taps(device.grain * chance.uniform(*span), 3) for span in ((0.7, 1.1), (0.9, 1.6)))
    lateral, axial = (taps / taps.norm(dim=2, keepdim=True) for taps in (lateral, axial))
    grain = convolve(noise.white(*tissue.shape), lateral, axial)
    # Speckle has a long dark tail.
    speckle = grain.addcmul(grain, grain, value=-0.1).add_(0.1).mul_(4 * device.speckle).exp_()

    rows = (0.03 * chance.uniform() * noise.white(len(tissue), 1, field.depth)).exp()
    floor = (device.floor * rows * (fall_off * chance.uniform(0, 3) * device.subtracts_floor).exp()) ** 4
    intensity = signal.square_().square_().add_(floor * (1 - device.subtracts_floor)).mul_(speckle)
    residue = grain.flip(1, 2).add_(chance.uniform(0, 0.9))
    intensity.addcmul_(residue, floor * device.subtracts_floor)
    shown = intensity.clamp_(min=1e-12).log_().mul_(device.gamma / 4).exp_()

    # Registering the frames interpolates between pixels, and the display stretches its window over the result.
    shown = blur(shown, chance.uniform(0.25, 0.55), chance.uniform(0.25, 0.65))
    dark = device.floor**device.gamma * (1 - device.subtracts_floor)
    gain = (device.white - device.black) / (BRIGHT_RPE**device.gamma - dark)
    return shown.sub_(dark).mul_(gain).add_(device.black)


def _illumination(field: Field, device: Device) -> Tensor:
    """The pupil dims one side of the scan, and opacities dim stretches of it."""
    chance = field.chance
    side = torch.linspace(-1, 1, field.x.shape[1], device=field.x.device)[:, None] * chance.normal().sign()
    vignette = chance.happens(0.35) * chance.uniform(0, 0.8) * ramp(side, chance.uniform(-0.3, 0.9), 1.0).square()
    opacity = chance.happens(0.2) * chance.uniform(0, 0.7) * ramp(field.noise(chance.uniform(0.2, 0.9)), 0.7, 2)
    border = chance.happens(device.wedges) * chance.uniform(0, 4) * ramp(side, chance.uniform(0.93, 0.995), 1.0)
    streaks = chance.uniform(0, 0.03) * field.noise(0.025)
    return (streaks - border + device.uneven * (0.07 * field.noise(1.8) - vignette - opacity)).exp()
