"""Where the B-scans lie in the eye, and random patterns that depend on that position alone."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from angus_oct.simulate.chance import Chance
from angus_oct.simulate.painting import bell, convolve, gaussian_taps

LATTICE_SIZE = 131071  # a prime, so that strides through the lattice never fall into step


@dataclass(frozen=True, kw_only=True)
class Cells:
    """An en-face mosaic, as each column meets it.

    Attributes:
        wall: 0 at the middle of the column's cell and 1 at its wall.
        distance: from that middle, in cell sizes.
        x, y: the middle.
        traits: four uniform numbers that all columns of a cell share.
    """

    wall: Tensor
    distance: Tensor
    x: Tensor
    y: Tensor
    traits: tuple[Tensor, ...]


@dataclass(frozen=True, kw_only=True)
class Field:
    """The field of view. En-face lengths are in mm from the fovea and depths in µm.

    Attributes:
        x, y: the position of each column, (B-scan, lateral, 1).
        focus_y: the line near which the lesions gather.
        nasal_angle: from the x axis to the nose.
        lateral_mm, axial_um: the size of a pixel in each eye.
        nominal: the same sizes before each eye's own zoom.
        depth: rows of a B-scan.
        framed: whether each B-scan is moved on its own until its retina is in view.
    """

    chance: Chance
    x: Tensor
    y: Tensor
    focus_y: Tensor
    nasal_angle: Tensor
    lateral_mm: Tensor
    axial_um: Tensor
    nominal: tuple[float, float]
    depth: int
    framed: bool

    @cached_property
    def radius(self) -> Tensor:
        return torch.hypot(self.x, self.y)

    @cached_property
    def rows(self) -> Tensor:
        """The middle of each row."""
        return torch.arange(self.depth, device=self.x.device) + 0.5

    @cached_property
    def _lattice(self) -> Tensor:
        return self.chance.white(LATTICE_SIZE)

    def distance_from(self, x: Tensor, y: Tensor, radius: Tensor) -> Tensor:
        """1 on the uneven outline of a patch of about this radius."""
        stretch = self.chance.log_uniform(0.8, 1.25, count=x.shape[2])
        distance = torch.hypot((self.x - x) * stretch, (self.y - y) / stretch) / radius
        return distance * (0.12 * self.noise(0.7)).exp()

    def smooth(self, values: Tensor, sigma_mm: Tensor) -> Tensor:
        """Blur one value per column along each B-scan."""
        return convolve(values, gaussian_taps(sigma_mm / self.lateral_mm, 40), torch.ones_like(sigma_mm))

    def noise(self, size_mm: float | Tensor, *, count: int = 1) -> Tensor:
        """Smooth en-face noise of about unit variance, (B-scan, lateral, count)."""
        side = math.isqrt(LATTICE_SIZE)
        lattice = self._lattice[: side**2].view(1, 1, side, side)
        grid = [axis / (size_mm * side / 2) + self.chance.uniform(-0.8, 0.8, count=count) for axis in (self.x, self.y)]
        points = torch.stack(grid, 3).flatten(1, 2)[None]
        noise = F.grid_sample(lattice, points, mode="bicubic", padding_mode="reflection", align_corners=False)
        return noise.view_as(grid[0])

    def texture(self, size_mm: float, size_um: float) -> Tensor:
        """Smooth three-dimensional noise of unit variance, (B-scan, lateral, axial)."""
        across = self._basis(self.x.shape[1], size_mm / self.nominal[0])
        down = self._basis(self.depth, size_um / self.nominal[1])
        knots = torch.arange(across.shape[1] * down.shape[1], device=self.x.device).view(across.shape[1], -1)
        plane = self.y[:, :1] / size_mm + self.chance.uniform(0, 5000)
        near, far = (self._lattice[(knots + (plane.long() + step) * 50021) % LATTICE_SIZE] for step in (0, 1))
        turn = plane % 1 * math.pi / 2
        return across @ (near * turn.cos() + far * turn.sin()) @ down.T

    def cells(self, x: Tensor, y: Tensor) -> Cells:
        """The Voronoi cells of a jittered unit grid, at positions given in cell sizes."""
        shift_x, shift_y = self.chance.uniform(0, 300), self.chance.uniform(0, 300)
        around = torch.arange(9, device=x.device)
        column, row = (x + shift_x).floor() + around % 3 - 1, (y + shift_y).floor() + around // 3 - 1
        key = column.long() * 7919 + row.long() * 50021
        middle_x = column - shift_x + 0.1 + 0.8 * self._uniform_at(key)
        middle_y = row - shift_y + 0.1 + 0.8 * self._uniform_at(key + 1)
        distances = torch.hypot(middle_x - x, middle_y - y)
        distance, nearest = distances.min(2, keepdim=True)
        second = distances.scatter(2, nearest, 9.0).amin(2, keepdim=True)
        return Cells(
            wall=2 * distance / (distance + second),
            distance=distance,
            x=middle_x.gather(2, nearest),
            y=middle_y.gather(2, nearest),
            traits=self._uniform_at(key.gather(2, nearest) + 2 + around[:4]).split(1, 2),
        )

    def _uniform_at(self, key: Tensor) -> Tensor:
        return torch.special.ndtr(self._lattice[key % LATTICE_SIZE])

    def _basis(self, pixels: int, knot_distance: float) -> Tensor:
        """Weights that spread a coarse grid of knots over the pixels and keep its variance."""
        knot_distance = max(knot_distance, 1.0)
        positions = torch.arange(pixels, device=self.x.device)[:, None] / knot_distance + 1
        weights = bell(positions - torch.arange(int(pixels / knot_distance) + 3, device=self.x.device), 0.8)
        return F.normalize(weights * (weights > 1e-4), dim=1)


@dataclass(frozen=True, kw_only=True)
class Textures:
    """Three-dimensional noise that several tissues share, since each one costs a pass over all pixels."""

    fine: Tensor
    medium: Tensor
    coarse: Tensor
    upright: Tensor

    @classmethod
    def draw(cls, field: Field) -> "Textures":
        return cls(
            fine=field.texture(0.024, 12),
            medium=field.texture(0.055, 28),
            coarse=field.texture(0.14, 75),
            upright=field.texture(0.028, 70),
        )
