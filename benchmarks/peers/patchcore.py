"""PatchCore from anomalib on the B-scans that `anomaly_models.py export` wrote: `python patchcore.py FOLDER`.

It needs an environment of its own (`pip install anomalib`), and imports nothing of angus-oct. It reads
`FOLDER/<set>/*.png` and writes `FOLDER/patchcore.npz`, which `anomaly_models.py peer` scores.
"""

import argparse
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from anomalib.models.image.patchcore import Patchcore
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from torchvision.io import ImageReadMode, decode_image

HEALTHY_SHARE = 0.01  # of the healthy scans' pixels lie above the threshold
THRESHOLD_SCANS = 48


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backbone", default="resnet18.a1_in1k", help="a timm model")
    parser.add_argument("--candidates", type=float, default=0.1, help="the random share of patches that is kept")
    parser.add_argument("--coreset", type=float, default=0.1, help="the share of those in the memory bank")
    args = parser.parse_args()
    torch.manual_seed(0)
    model = PatchcoreModel(layers=["layer2", "layer3"], backbone=args.backbone)
    transform = Patchcore.configure_pre_processor().transform

    def load(path: Path) -> torch.Tensor:
        return transform(decode_image(str(path), ImageReadMode.RGB)[None] / 255)

    healthy = sorted(args.folder.glob("healthy/*.png"))
    model.train().feature_extractor.eval()
    for path in healthy:
        patches = model(load(path))
        model.embedding_store[-1] = patches[torch.rand(len(patches)) < args.candidates]
    model.subsample_embedding(args.coreset)
    model.eval()

    maps = [model(load(path)).anomaly_map for path in healthy[:: max(1, len(healthy) // THRESHOLD_SCANS)]]
    results = {
        "threshold": np.quantile(torch.cat(maps).numpy(), 1 - HEALTHY_SHARE),
        "note": f"anomalib {version('anomalib')}, {args.backbone}, {len(model.memory_bank)} patches",
    }
    for folder in sorted(args.folder.glob("test/*/")):
        started = time.perf_counter()
        predictions = [model(load(path)) for path in sorted(folder.glob("*.png"))]
        results[f"{folder.name}/seconds"] = time.perf_counter() - started
        results[f"{folder.name}/maps"] = torch.cat([found.anomaly_map[0] for found in predictions]).half().numpy()
        results[f"{folder.name}/scores"] = torch.cat([found.pred_score for found in predictions]).numpy()
    np.savez(args.folder / "patchcore.npz", **results)


if __name__ == "__main__":
    main()
