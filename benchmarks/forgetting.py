"""Whether a fine-tuning forgets a class that its scans have little of: `python -m benchmarks.forgetting DATA_DIR`.

The model is fine-tuned on the outlined Kermany scans, few of which hold SRF, and scored on the test patients of
data/kermany_split.csv. The outlines do not tell PED from drusen, so a model's two classes count as one.
"""

import tempfile
from pathlib import Path

from angus_oct import Predictor, find_bundle, train
from benchmarks.tuning import DATA, arguments, kept_step, pooled_dice, read_rows, segment, tuned_model, write_rows

CLASSES = {"irf": (["irf"], 1), "srf": (["srf"], 3), "ped": (["ped", "drusen"], 4)}
TRAININGS = {
    "Fine-tuned": {},
    "Unguarded": {"simulated_share": 0.0, "anchor_weight": 0.0, "learning_rate": 5e-4, "tolerance": 1.0},
}


def main() -> None:
    parser = arguments(__doc__, steps=500)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every N-th scan")
    args = parser.parse_args()
    rows = read_rows(args.data / "kermany-lesions" / "scans.csv")[:: args.every]
    held_out = {row["patient"] for row in read_rows(DATA / "kermany_split.csv") if row["split"] == "test"}
    scored = [row for row in rows if row["patient"] in held_out]
    start = Predictor(find_bundle("angus", args.model))

    def line(name: str, model: Predictor, kept: str = "") -> str:
        plain, mirrored = (
            pooled_dice([segment(model, row, CLASSES, mirrored=way)["counts"] for row in scored])
            for way in (False, True)
        )
        dice = [f"{first}; {second}" for first, second in zip(plain, mirrored, strict=True)]
        return " | ".join([f"| {name}", *dice, f"{kept} |"])

    lines = [line("At the start", start)]
    with tempfile.TemporaryDirectory() as folder:
        scans = write_rows(Path(folder, "scans.csv"), [row for row in rows if row not in scored])
        options = {"classes": [f"{name}={value}" for name, (_, value) in CLASSES.items()], "start_from": args.model}
        for number, (name, settings) in enumerate(TRAININGS.items()):
            shared = {"maps_dir": Path(folder, "maps")}
            run = train(scans, Path(folder, str(number)), steps=args.steps, settings=settings | shared, **options)
            model = tuned_model(run, start)
            lines.append(line(name, model, kept_step(run)))
    patients = len({row["patient"] for row in scored})
    print(f"Pooled Dice on {len(scored)} B-scans of {patients} patients; mirrored. After {args.steps} steps\n")
    print("| Model | IRF | SRF | PED and drusen | Kept step |", "|---" * 5 + "|", *lines, sep="\n")


if __name__ == "__main__":
    main()
