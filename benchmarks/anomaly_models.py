"""The anomaly models on real scans. Each is measured on its own into a JSON row, and the rows make one table.

    python benchmarks/anomaly_models.py measure DATA_DIR dcae rows/DCAE.json      a method, a run or a bundle
    python benchmarks/anomaly_models.py unseen DATA_DIR dcae                      scans that guided no choice
    python benchmarks/anomaly_models.py export DATA_DIR peer                      then benchmarks/peers/patchcore.py
    python benchmarks/anomaly_models.py peer DATA_DIR peer/patchcore.npz rows/PatchCore.json
    python benchmarks/anomaly_models.py table rows/*.json

DATA_DIR holds `duke-dme`, `unam`, `kermany`, `kermany-unverified` and, for the last two columns, `heyex`.
`unseen` also needs `kermany-lesions` and `octid`.
"""

import csv
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fire
import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional as F

from angus_oct import Predictor
from angus_oct.datasets.masks import read_mask
from angus_oct.inference.weights import shipped_bundle
from angus_oct.io import read_scan
from angus_oct.metrics.anomaly import count_anomalies, summarise_anomalies
from angus_oct.pipeline.bundles import ANOMALY_BUNDLES, find_anomaly_bundle
from angus_oct.pipeline.shipped.kermany import kermany_scans
from angus_oct.training.simulated import SimulatedPairs

DUKE_SPACING_MM = (0.0114, 0.00387)  # approximate: the files carry none
SPLIT = Path(__file__).parents[1] / "data" / "kermany_split.csv"
SAME_SCAN = 0.9  # the correlation of two thumbnails above which they show one B-scan
COLUMNS = {
    "pixel_auroc": ("Pixel AUROC", "{:.3f}"),
    "pooled_dice": ("Dice", "{:.2f}"),
    "pooled_precision": ("Precision", "{:.2f}"),
    "pooled_recall": ("Recall", "{:.2f}"),
    "best_dice": ("Best Dice", "{:.2f}"),
    "share_marked": ("Duke marked", "{:.1%}"),
    "unam_auroc": ("`unam` AUROC", "{:.3f}"),
    "kermany_auroc": ("Kermany AUROC", "{:.3f}"),
    "healthy_marked": ("Healthy marked", "{:.2%}"),
    "seconds": ("Seconds", "{:.1f}"),
}


@dataclass(frozen=True, kw_only=True)
class Case:
    path: Path
    diseased: bool
    spacing: tuple[float, float] | None = None
    mask: Path | None = None
    patient: str = ""

    def read(self) -> Tensor:
        return read_scan(self.path, spacing=self.spacing)


@dataclass(frozen=True, kw_only=True)
class Found:
    """A model's (lateral, axial, B-scan) maps of one scan, how abnormal it finds the scan, and the time it took."""

    marked: Tensor
    score: Tensor
    rank: float
    seconds: float


def test_sets(data: Path) -> dict[str, list[Case]]:
    duke = data / "duke-dme"
    graded = csv.DictReader((duke / "scans.csv").read_text().splitlines())
    seen = torch.stack([thumbnail(path) for path in data.glob("kermany/*/*")])
    unseen = [
        path for path in sorted(data.glob("kermany-unverified/*/*")) if (seen @ thumbnail(path)).max() < SAME_SCAN
    ]
    return {
        "duke": [
            Case(
                path=duke / row["image"],
                diseased=True,
                spacing=DUKE_SPACING_MM,
                mask=duke / row["label"],
                patient=row["patient"],
            )
            for row in graded
        ],
        "unam": [Case(path=path, diseased=path.parent.name == "dme") for path in sorted(data.glob("unam/*/*"))],
        "kermany": [Case(path=path, diseased=path.parent.name != "NORMAL") for path in unseen],
    } | {folder.name: [Case(path=folder, diseased=False)] for folder in sorted(data.glob("heyex/healthy*/"))}


def thumbnail(path: Path) -> Tensor:
    """A unit vector of a scan's fine structure, which tells a copy from another eye of the same shape."""
    pixels = torch.tensor(np.array(Image.open(path).convert("L").resize((96, 96), Image.Resampling.BOX))).float()
    return F.normalize(pixels.diff(dim=0).flatten(), dim=0)


def score_model(data: Path, find: Callable[[str, int, Tensor], Found], device: str | None) -> dict[str, Any]:
    """The table's columns for a model, which is given a set's name, a scan's index in it and the scan."""
    sets, retina = test_sets(data), Predictor("retina", device=device)
    counts = []
    for index, case in enumerate(sets.pop("duke")):
        found = find("duke", index, scan := case.read())
        arrays = [found.marked.numpy(), found.score.numpy(), read_mask(case.mask, like=scan)[0].numpy()]
        counts.append(count_anomalies(*arrays, retina=retina(scan)[0].numpy(), classes=["fluid"], patient=case.patient))
    row = summarise_anomalies(counts).set_index("metric")["value"].to_dict()
    above = (
        pd.concat(scan.histogram for scan in counts).groupby("score")[["positives", "negatives"]].sum()[::-1].cumsum()
    )
    row["best_dice"] = (2 * above["positives"] / (above.sum(axis=1) + above["positives"].iloc[-1])).max()

    for name in ("unam", "kermany"):
        cases = sets.pop(name)
        ranks = [find(name, index, case.read()).rank for index, case in enumerate(cases)]
        row |= {f"{name}_auroc": roc_auc_score([case.diseased for case in cases], ranks), f"{name}_scans": len(cases)}
    if volumes := [find(name, 0, case.read()) for name, (case,) in sets.items()]:
        row["healthy_marked"] = max(float(found.marked.float().mean()) for found in volumes)
        row["seconds"] = min(found.seconds for found in volumes)
    return row


def marked_area(marked: Tensor, score: Tensor) -> float:
    """The share of a scan that is marked. Among scans with nothing marked, the highest score decides."""
    return float(marked.float().mean()) + 1e-9 * float(score.max())


def load(model: str, device: str | None) -> Predictor:
    bundle = find_anomaly_bundle(model, None) if model in ANOMALY_BUNDLES else find_anomaly_bundle(None, model)
    return Predictor(bundle, device=device)


def measure(data: str, model: str, row: str, device: str | None = None) -> None:
    """Measure one of our models."""
    predictor = load(model, device)

    def find(name: str, index: int, scan: Tensor) -> Found:
        started = time.perf_counter()
        marked, score = predictor(scan).as_tensor()
        return Found(marked=marked, score=score, rank=marked_area(marked, score), seconds=time.perf_counter() - started)

    write_row(
        row, score_model(Path(data), find, device) | {"model": predictor.model_hash, "device": str(predictor.device)}
    )


def unseen(data: str, model: str, device: str | None = None) -> None:
    """Kermany's test patients, and other vendors' scans that DCAE was not tuned on. Its retina is where it scores."""
    predictor = load(model, device)
    scans = [scan for scan in kermany_scans(Path(data), SPLIT, ["test"]) if not scan.outlines_path]
    areas = pd.Series([float(predictor(scan.path).as_tensor()[0].mean()) for scan in scans])
    diagnoses = pd.Series([scan.diagnosis for scan in scans])
    for diseases in (["CNV", "DME", "DRUSEN"], ["DRUSEN"]):
        chosen = diagnoses.isin([*diseases, "NORMAL"])
        print(*diseases, f"against normal: AUROC {roc_auc_score(diagnoses[chosen] != 'NORMAL', areas[chosen]):.3f}")
    print(f"Normal pixels marked: {areas[diagnoses == 'NORMAL'].mean():.2%}")
    for folder, step in (("octid/normal", 2), ("unam/no-dme", 3)):
        found = (predictor(path).as_tensor() for path in sorted(Path(data, folder).iterdir())[1::step])
        shares = np.array([float(marked.sum() / (score > 0).sum()) for marked, score in found])
        print(f"{folder}: {shares.mean():.1%} of the retina; over a tenth in {(shares > 0.1).sum()} of {len(shares)}")


def export(data: str, folder: str) -> None:
    """Write normal and simulated healthy scans, and the test scans as images, preprocessed as for our models."""
    preprocess = Predictor("retina", device="cpu").preprocess

    def save(name: str, bscans: list[Tensor]) -> None:
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        for index, bscan in enumerate(bscans):
            Image.fromarray((255 * bscan.T).round().byte().numpy()).save(
                Path(folder, name, f"{index:04}.png"), compress_level=1
            )

    def bscans_of(cases: list[Case]) -> list[Tensor]:
        return [bscan for case in cases for bscan in preprocess(case.read()).as_tensor()[0].unbind(-1)]

    seeds = json.loads(Path(shipped_bundle("dcae"), "configs", "train.json").read_bytes())["simulated_seeds"]
    simulator = SimulatedPairs(target="layers", device="cpu")
    normal = [Case(path=path, diseased=False) for path in sorted(Path(data).glob("kermany/NORMAL/*"))]
    save("healthy", bscans_of(normal) + [bscan[0] for seed in range(seeds) for bscan in simulator(seed)[0]])
    for name, cases in test_sets(Path(data)).items():
        save(f"test/{name}", bscans_of(cases))


def peer(data: str, results: str, row: str, own_score: bool = False) -> None:
    """Score a peer's maps. Scans are ranked by the area marked, as for our models, or by its `own_score`."""
    stored = dict(np.load(results))

    def find(name: str, index: int, scan: Tensor) -> Found:
        maps = torch.from_numpy(stored[f"{name}/maps"][index : index + scan.shape[-1]]).float()
        score = F.interpolate(maps.mT[None], scan.shape[1:3], mode="bilinear")[0].permute(1, 2, 0)
        marked = score > float(stored["threshold"])
        rank = float(stored[f"{name}/scores"][index]) if own_score else marked_area(marked, score)
        return Found(marked=marked, score=score, rank=rank, seconds=float(stored[f"{name}/seconds"]))

    write_row(row, score_model(Path(data), find, "cpu") | {"model": str(stored["note"]), "device": "cpu"})


def write_row(path: str, row: dict[str, Any]) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(row, indent=2) + "\n")
    table(path)


def table(*rows: str) -> None:
    """Print the rows as Markdown, each under its file's name."""
    print("| Model | " + " | ".join(title for title, _ in COLUMNS.values()) + " |\n|" + "---|" * (len(COLUMNS) + 1))
    for path in map(Path, rows):
        row = json.loads(path.read_bytes())
        cells = [layout.format(row[key]) if key in row else "–" for key, (_, layout) in COLUMNS.items()]
        print(f"| {path.stem} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    fire.Fire({command.__name__: command for command in (measure, unseen, export, peer, table)})
