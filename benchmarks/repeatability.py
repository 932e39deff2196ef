"""How far the figures of one unchanged eye move between scans: `python benchmarks/repeatability.py DATA_DIR`.

DATA_DIR holds Heidelberg XML exports in `heyex/*/` and a Duke volume in `duke-dme/volume_s01/`. Each eye is "scanned"
twice, with noise, contrast, shifts and tilt of its own. One scan then keeps every second B-scan and the other those
between them; likewise every fourth and eighth. The last lines printed are the limits for angus_oct/quantify/noise.py.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from angus_oct import Predictor, ScanInfo, measure, read_scan, simulate_volume
from angus_oct.quantify.noise import COARSEST_STEP_MM, FINEST_STEP_MM, Noise

DUKE_SPACING = (0.0114, 0.00387, 0.123)
DISEASES = ("dme", "wet-amd", "mixed", "dry-amd", "csc")
FIRST_SEED = 2000
SIMULATED = {"shape": (272, 416, 48), "spacing": (0.0117, 0.0039, 0.06)}  # the central 3 mm, densely
STRIDES = (2, 4, 8)
MOST_COLUMNS, MOST_ROWS, MOST_TILT_ROWS, MOST_GAMMA = 16, 12, 12, 1.15
NOISE_SHARE = 0.5  # of the scan's own speckle
COVERAGE, FEWEST_EYES = 0.95, 5


def eyes(data: Path, simulated: int) -> Iterator[tuple[str, torch.Tensor]]:
    for export in sorted(data.glob("heyex/*/*.xml")):
        yield "real", read_scan(export)
    yield "real", read_scan(data / "duke-dme/volume_s01", spacing=DUKE_SPACING)
    for index in range(simulated):
        disease = DISEASES[index % len(DISEASES)]
        yield "simulated", simulate_volume(seed=FIRST_SEED + index, disease=disease, **SIMULATED).scan


def scan_again(scan: torch.Tensor, model: Predictor, random: np.random.Generator) -> dict[str, torch.Tensor]:
    """The image, labels and retina of a new scan of this eye, in the columns that every such scan covers."""
    pixels, left = scan.numpy()[0].astype(np.float32), int(random.integers(MOST_COLUMNS + 1))
    speckle = np.median(np.abs(np.diff(pixels[..., ::8], axis=0))) / 0.954  # a normal difference's median, in sigmas
    pixels = pixels[left : len(pixels) - MOST_COLUMNS + left]
    columns, rows, _ = pixels.shape
    drop = random.uniform(-1, 1) * MOST_ROWS + random.uniform(-1, 1) * MOST_TILT_ROWS * np.linspace(-1, 1, columns)
    moved = (np.arange(rows) + drop.round().astype(int)[:, None]).clip(0, rows - 1)
    pixels = pixels[np.arange(columns)[:, None], moved]
    noisy = pixels + NOISE_SHARE * speckle * random.standard_normal(pixels.shape, np.float32)
    shown = 255 * (noisy.clip(0, 255) / 255) ** (MOST_GAMMA ** random.uniform(-1, 1))
    image = ScanInfo.of(scan).attach(np.where(np.isin(pixels, (0, 255)), pixels, shown).round().astype(np.uint8)[None])
    outputs = model.named_outputs(image) | {"image": image}
    return {name: outputs[name][:, MOST_COLUMNS - left : columns - left] for name in ("image", "labels", "retina")}


def figures(volumes: dict[str, torch.Tensor], info: ScanInfo, classes: dict[str, int], part: slice) -> dict[str, float]:
    lateral, axial, between = info.spacing_mm
    info = replace(info, spacing_mm=(lateral, axial, between * part.step), positions_mm=info.positions_mm[part])
    measured = measure(classes=classes, info=info, **{name: volume[..., part] for name, volume in volumes.items()})
    thickness = measured["retina_thickness_um"]["C0"] or math.nan
    return {name: one["volume_nl"] for name, one in measured["classes"].items()} | {"thickness": thickness}


def pairs_of(scan: torch.Tensor, model: Predictor, random: np.random.Generator) -> Iterator[dict]:
    info, scans = ScanInfo.of(scan), [scan_again(scan, model, random) for _ in range(2)]
    for stride in STRIDES:
        if (step := stride * info.spacing_mm[2]) > COARSEST_STEP_MM:
            break
        starts, end = range(0, stride, max(stride // 4, 1)), scan.shape[-1] // stride * stride
        first, second = ([figures(one, info, model.classes, slice(at, end, stride)) for at in starts] for one in scans)
        for one, other in permutations(range(len(starts)), 2):
            for name in first[one]:
                values = first[one][name], second[other][name]
                yield {"name": name, "step": step, "mean": np.mean(values), "difference": abs(values[0] - values[1])}


def limits(pairs: pd.DataFrame, noise: Noise) -> np.ndarray:
    return np.array([noise.limit_nl(*pair) for pair in zip(pairs["mean"], pairs["step"], strict=True)])


def fit(pairs: pd.DataFrame) -> Noise:
    """The limit with the least quantile loss. Every eye and step counts alike, and small volumes as much as large."""
    growth = limits(pairs, Noise(floor_nl=0, factor=1))
    weights = 1 / pairs.groupby(["eye", "step"])["mean"].transform(len).to_numpy() / (1 + growth)
    floors, factors = np.geomspace(0.1, 30, 60), np.geomspace(0.05, 10, 120)
    excess = pairs["difference"].to_numpy() - floors[:, None, None] - factors[:, None] * growth
    loss = np.maximum(COVERAGE * excess, (COVERAGE - 1) * excess) @ weights
    floor, factor = np.unravel_index(loss.argmin(), loss.shape)
    return Noise(floor_nl=float(f"{floors[floor]:.2g}"), factor=float(f"{factors[factor]:.2g}"))


def describe(pairs: pd.DataFrame, noise: Noise) -> list[str]:
    """A table's cells. The last is the share of an eye's pairs within a limit that was fitted without that eye."""
    eyes = [eye for _, eye in pairs.groupby("eye")]
    covered = np.mean([(eye["difference"] <= limits(eye, fit(pairs.drop(eye.index)))).mean() for eye in eyes])
    smallest = next(nl for nl in np.arange(0, 1000, 0.1) if nl > noise.limit_nl(nl, FINEST_STEP_MM))
    volumes = [smallest, *(noise.limit_nl(nl, FINEST_STEP_MM) for nl in (10, 100, 1000))]
    real = pairs[pairs["kind"] == "real"]["eye"].nunique()
    return [
        f"{real} + {len(eyes) - real}",
        *(f"{nl:.1f}" if nl < 10 else f"{nl:.0f}" for nl in volumes),
        f"{covered:.0%}",
    ]


def report(pairs: pd.DataFrame) -> None:
    """Pairs in which neither scan shows a class say nothing of its noise."""
    pairs, fitted = pairs[pairs["mean"] > 0], {}
    print("| Class | Eyes, real + simulated | Smallest amount | Change at 10 nL | 100 nL | 1,000 nL | Held out |")
    print("|---" * 7 + "|")
    for name, own in pairs[pairs["name"] != "thickness"].groupby("name", sort=False):
        if own["eye"].nunique() >= FEWEST_EYES:
            fitted[name] = fit(own)
            print(f"| `{name}` | {' | '.join(describe(own, fitted[name]))} |")
    thickness = pairs[(pairs["name"] == "thickness") & (pairs["step"] < 0.3)]
    print("\nCentral thickness, µm:", thickness.groupby("kind")["difference"].describe([0.5, COVERAGE]).round(1), "\n")
    print("VOLUME_NOISE = {", *(f'    "{name}": {noise},' for name, noise in fitted.items()), "}", sep="\n")
    print(f"THICKNESS_NOISE_UM = {math.ceil(thickness['difference'].quantile(COVERAGE))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--simulated", type=int, default=15, metavar="N", help="simulated eyes (default: 15)")
    parser.add_argument("--pairs", type=Path, metavar="CSV", help="also write every pair of figures")
    args = parser.parse_args()
    model, random = Predictor("angus"), np.random.default_rng(0)
    numbered = enumerate(eyes(args.data, args.simulated))
    pairs = pd.DataFrame(
        {"eye": eye, "kind": kind, **pair} for eye, (kind, scan) in numbered for pair in pairs_of(scan, model, random)
    )
    if args.pairs:
        pairs.to_csv(args.pairs, index=False)
    report(pairs)


if __name__ == "__main__":
    main()
