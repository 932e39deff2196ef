"""How much a rescaled B-scan looks like a retina: one bright, layered band that crosses a dark picture."""

import math

import torch
import torch.nn.functional as F

# For each trait: a value that nearly every retina reaches, and one that is enough to rule a retina out.
LIMITS = {
    "continuity": (0.8, 0.5),
    "concentration": (0.75, 0.4),
    "darkness": (0.64, 0.44),
    "dark ends": (0.83, 0.55),
    "coverage": (0.6, 0.25),
    "layering": (0.56, 0.36),
    "even background": (0.75, 0.3),
    "detail": (0.17, 0.09),
}


def doubt(bscan: torch.Tensor) -> float:
    """0 for a typical (lateral, axial) B-scan, and 1 or more where one trait, or several together, rule it out."""
    if not bscan.any():
        return math.inf
    measured = _traits(bscan)
    return sum(max(0.0, (usual - measured[name]) / (usual - foreign)) for name, (usual, foreign) in LIMITS.items())


def _traits(bscan: torch.Tensor) -> dict[str, float]:
    """Measures from 0 to 1, taken on thumbnails so that speckle and the picture's size hardly matter."""
    bscan = bscan[bscan.any(1)]  # without padding at the sides
    lateral, axial = bscan.shape
    columns = _thumbnail(bscan, min(32, lateral // 8), 64)
    heights = columns - columns.amin(1, keepdim=True)
    contrast = heights.amax(1)
    profiles = heights / contrast[:, None]
    measured = {
        "continuity": _continuity(columns),
        "concentration": _concentration(columns),
        "darkness": 1 - profiles.nanmean(),
        "dark ends": 1 - (profiles[:, :3].amin(1) + profiles[:, -3:].amin(1)).nanmedian() / 2,
        "coverage": contrast.median() / contrast.max(),
        "layering": _layering(_thumbnail(bscan, max(lateral // max(2, axial // 64), min(64, lateral // 2)), 64)),
        "even background": 1 - columns.quantile(0.2, dim=1).std() / columns.std(),
        "detail": _detail(_thumbnail(bscan, min(64, lateral // 4), 128)),
    }
    return {name: float(value.nan_to_num(0)) for name, value in measured.items()}


def _thumbnail(bscan: torch.Tensor, lateral: int, axial: int) -> torch.Tensor:
    return F.adaptive_avg_pool2d(bscan[None], (max(2, lateral), axial))[0]


def _smooth(columns: torch.Tensor, rows: int) -> torch.Tensor:
    return F.avg_pool1d(columns, rows, stride=1, padding=rows // 2, count_include_pad=False)


def _continuity(columns: torch.Tensor) -> torch.Tensor:
    """The correlation between columns a tenth of the width apart, at the shift that fits best."""
    profiles = F.normalize(columns - columns.mean(1, keepdim=True))
    shifted = F.pad(profiles, (8, 8)).unfold(1, profiles.shape[1], 1)
    apart = min(3, len(columns) - 1)
    return (shifted[apart:] * profiles[:-apart, None]).sum(-1).amax(1).mean()


def _concentration(columns: torch.Tensor) -> torch.Tensor:
    """The share of the signal's energy that lies near each column's brightest place."""
    energy = (columns - columns.quantile(0.35, dim=1, keepdim=True)).clamp_min(0) ** 2
    distance = torch.arange(columns.shape[1]) - _smooth(columns, 5).argmax(1, keepdim=True)
    return energy[distance.abs() < 12].sum() / energy.sum()


def _layering(squares: torch.Tensor) -> torch.Tensor:
    """The share of the change in brightness that happens with depth."""
    lateral, axial = (squares.diff(dim=dim).abs().mean() for dim in (0, 1))
    return axial / (lateral + axial)


def _detail(columns: torch.Tensor) -> torch.Tensor:
    """The contrast of thin layers beside that of the whole column, which a smooth gradient lacks."""
    return ((columns - _smooth(columns, 9)).std(1) / columns.std(1)).nanmedian()
