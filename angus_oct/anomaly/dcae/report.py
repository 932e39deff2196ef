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
from angus_oct.quantify.classes import distinct_colours
from angus_oct.report import render_page
from angus_oct.report.bscans import grey_picture

NEAREST = 10
EMBEDDED = 1000  # points in the t-SNE plot
MAP_OPACITY = 0.55

TERMS = {
    "Anomaly": "Tissue that looks unlike the healthy retinas that the model learned from.",
    "Superpixel": "A small group of neighbouring pixels that look alike, which the model judges as one.",
    "Features": "The numbers by which the model describes a superpixel and its surroundings.",
    "Category": "A cluster of anomalous superpixels with similar features, numbered from the largest.",
    "Centroid": "A category's mean features. A superpixel belongs to the category whose centroid it is most like.",
    "t-SNE": "A way to draw features on a plane so that similar ones stay together.",
    "Davies-Bouldin index": "The categories' spread over their distance apart. Lower is better; above 1 they overlap.",
}


@dataclass(frozen=True, kw_only=True)
class CategoryMap:
    """A B-scan and its categories, both (axial, lateral) and of one size."""

    name: str
    caption: str
    grey: Image.Image
    labels: np.ndarray

    def picture(self, colours: Sequence[str]) -> Image.Image:
        painted = Image.fromarray(self.labels)
        painted.putpalette([value for colour in ("black", *colours) for value in ImageColor.getrgb(colour)])
        picture = self.grey.convert("RGB")
        picture.paste(painted.convert("RGB"), mask=Image.fromarray((self.labels > 0) * np.uint8(255 * MAP_OPACITY)))
        return picture

    @property
    def places(self) -> list[tuple[float, float, int]]:
        """From left to right, the point deepest inside each category, as shares of the picture, and its number."""
        from scipy.ndimage import distance_transform_cdt

        places = []
        for category in np.unique(self.labels[self.labels > 0]).tolist():
            depth = distance_transform_cdt(self.labels == category)
            y, x = (np.array(np.unravel_index(depth.argmax(), depth.shape)) + 0.5) / depth.shape
            places.append((x, y, category))
        return sorted(places)


def draw_map(name: str, scan: torch.Tensor, labels: torch.Tensor) -> CategoryMap:
    """The B-scan with the most anomalous pixels. Both are (1, lateral, axial, B-scan)."""
    scan, labels = (volume.as_subclass(torch.Tensor)[0] for volume in (scan, labels))
    index = int(labels.count_nonzero((0, 1)).argmax())
    grey = grey_picture(scan[..., index].T.numpy())
    frame = Image.fromarray(labels[..., index].T.byte().numpy()).resize(grey.size, Image.Resampling.NEAREST)
    return CategoryMap(
        name=name, caption=f"B-scan {index + 1} of {scan.shape[-1]}", grey=grey, labels=np.asarray(frame)
    )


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
                "share": len(own) / max(1, len(findings)),
                "scans": len(findings.scans[own].unique()),
                "patches": [(Image.fromarray(patch.T.numpy()), names[scan]) for patch, scan in patches],
            }
        )
    indices = {int(count): index for count, index in categories.davies_bouldin.tolist()}
    page = render_page(
        "categories.html",
        colours=distinct_colours(len(categories)),
        index=indices.get(len(categories)),
        terms=TERMS,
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


def _embedding(features: torch.Tensor, members: torch.Tensor) -> list[tuple[float, float, int]]:
    """Points of the unit square, and their categories."""
    from sklearn.manifold import TSNE

    step = len(features) // EMBEDDED + 1
    directions = F.normalize(features[::step]).numpy()
    if len(directions) < 3:
        return []
    tsne = TSNE(perplexity=min(30, len(directions) / 3), max_iter=500, random_state=0)
    places = _unit_range(tsne.fit_transform(directions))
    return [(x, y, member + 1) for (x, y), member in zip(places, members[::step].tolist(), strict=True)]


def _curve(indices: np.ndarray) -> list[dict[str, float]]:
    places = zip(indices.tolist(), _unit_range(indices).tolist(), strict=True)
    return [{"count": int(count), "index": index, "x": x, "y": y} for (count, index), (x, y) in places]


def _unit_range(points: np.ndarray) -> np.ndarray:
    extent = np.ptp(points, axis=0)
    return np.where(extent > 0, (points - points.min(0)) / extent.clip(min=1e-9), 0.5)
