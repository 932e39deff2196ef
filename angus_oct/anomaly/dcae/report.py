"""The category report: each category's nearest patches, the t-SNE plot, the Davies-Bouldin curve and maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageColor
from torch.nn import functional as F

from angus_oct.anomaly.dcae.categories import Categories
from angus_oct.anomaly.dcae.findings import Findings
from angus_oct.io.files import write_whole
from angus_oct.report import render_page
from angus_oct.report.bscans import grey_picture

NEAREST = 10
EMBEDDED = 1000  # points in the t-SNE plot
MAP_OPACITY = 0.55


@dataclass(frozen=True, kw_only=True)
class CategoryMap:
    name: str
    caption: str
    picture: Image.Image


def colour(category: int) -> str:
    """Hues a golden angle apart at three lightnesses, so that any number of categories can be told apart."""
    return f"hsl({(70 + 137.5 * category) % 360:.0f}, 85%, {(68, 52, 38)[category % 3]}%)"


def draw_map(name: str, scan: torch.Tensor, labels: torch.Tensor) -> CategoryMap:
    """The B-scan with the most anomalous pixels, in its categories' colours. Both are (1, lateral, axial, B-scan)."""
    scan, labels = (volume.as_subclass(torch.Tensor)[0] for volume in (scan, labels))
    index = int(labels.count_nonzero((0, 1)).argmax())
    picture = grey_picture(scan[..., index].T.numpy()).convert("RGB")
    colours = Image.fromarray(labels[..., index].T.byte().numpy()).resize(picture.size, Image.Resampling.NEAREST)
    mask = colours.point(lambda category: round(255 * MAP_OPACITY) if category else 0)
    colours.putpalette([value for category in range(256) for value in ImageColor.getrgb(colour(category))])
    picture.paste(colours.convert("RGB"), mask=mask)
    return CategoryMap(name=name, caption=f"B-scan {index + 1} of {scan.shape[-1]}", picture=picture)


def write_category_report(
    path: Path,
    *,
    categories: Categories,
    findings: Findings,
    names: Sequence[str],
    maps: Sequence[CategoryMap],
    failures: Mapping[str, str],
) -> None:
    """Write the page. `names` are those of the scans that `findings` number."""
    similarity, members = categories.similarities(findings.features).max(1)
    rows = []
    for index in range(len(categories)):
        (own,) = (members == index).nonzero(as_tuple=True)
        nearest = _spread_over_scans(findings.take(own[similarity[own].argsort(descending=True)]))
        patches = zip(nearest.patches, nearest.scans.tolist(), strict=True)
        rows.append(
            {
                "number": index + 1,
                "colour": colour(index + 1),
                "share": len(own) / max(1, len(findings)),
                "scans": len(findings.scans[own].unique()),
                "patches": [(Image.fromarray(patch.T.numpy()), names[scan]) for patch, scan in patches],
            }
        )
    page = render_page(
        "categories.html",
        categories=rows,
        scans=len(names) - len(failures),
        superpixels=len(findings),
        points=_embedding(findings.features, members),
        curve=_curve(categories.davies_bouldin.numpy()),
        maps=maps,
        failures=failures,
    )
    write_whole(path, page)


def _spread_over_scans(ranked: Findings) -> Findings:
    """Each scan's best before any scan's second best, since neighbouring patches are nearly the same picture."""
    rank_in_scan = torch.zeros_like(ranked.scans)
    for scan in ranked.scans.unique():
        rank_in_scan[ranked.scans == scan] = torch.arange(int((ranked.scans == scan).sum()))
    return ranked.take(rank_in_scan.argsort(stable=True)[:NEAREST])


def _embedding(features: torch.Tensor, members: torch.Tensor) -> list[tuple[float, float, str]]:
    """Points of the unit square, and their colours."""
    from sklearn.manifold import TSNE

    step = len(features) // EMBEDDED + 1
    directions = F.normalize(features[::step]).numpy()
    if len(directions) < 3:
        return []
    tsne = TSNE(perplexity=min(30, len(directions) / 3), max_iter=500, random_state=0)
    places = _unit_range(tsne.fit_transform(directions))
    return [(x, y, colour(member + 1)) for (x, y), member in zip(places, members[::step].tolist(), strict=True)]


def _curve(indices: np.ndarray) -> list[dict[str, float]]:
    places = zip(indices.tolist(), _unit_range(indices).tolist(), strict=True)
    return [{"count": int(count), "index": index, "x": x, "y": y} for (count, index), (x, y) in places]


def _unit_range(points: np.ndarray) -> np.ndarray:
    extent = np.ptp(points, axis=0)
    return np.where(extent > 0, (points - points.min(0)) / extent.clip(min=1e-9), 0.5)
