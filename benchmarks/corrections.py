"""Whether correcting the top of the ranking lifts other patients' Dice: `python -m benchmarks.corrections DATA_DIR`.

Each fold of Duke's patients is scored in turn. Of the other patients' B-scans, those with the highest `review_score`
get grader 1's mask as their correction, and the model is fine-tuned on them. As many are also drawn at random.
"""

import random
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from angus_oct import Predictor, find_bundle, train
from benchmarks.tuning import DATA, Row, arguments, kept_step, pooled_dice, read_rows, segment, tuned_model, write_rows

SPACING = (0.0114, 0.00387)
FLUID = {"fluid": (("fluid", "irf", "srf"), 1)}


def first_of(rows: Sequence[Row], count: int) -> list[Row]:
    """No patient gives more than half, since a training needs one to learn from and one to validate on."""
    taken, chosen = Counter[str](), []
    for row in rows:
        taken[row["patient"]] += 1
        if taken[row["patient"]] <= count // 2:
            chosen.append(row)
    return chosen[:count]


def main() -> None:
    parser = arguments(__doc__, steps=200)
    parser.add_argument("--corrected", type=int, default=16, metavar="N", help="B-scans for each training")
    parser.add_argument("--draws", type=int, default=1, metavar="N", help="random choices")
    parser.add_argument("--folds", nargs="+", default=["1", "2", "3"], metavar="K")
    args = parser.parse_args()
    rows = read_rows(args.data / "duke-dme" / "scans.csv")
    folds = {row["patient"]: row["fold"] for row in read_rows(DATA / "duke_folds.csv")}
    start = Predictor(find_bundle("angus", args.model))
    before = {row["image"]: segment(start, row, FLUID, SPACING) for row in rows}

    counts: dict[str, dict[str, np.ndarray]] = {"None": {}}
    kept: dict[str, list[str]] = {"None": []}
    for fold in args.folds:
        scored = [row for row in rows if folds[row["patient"]] == fold]
        others = [row for row in rows if row not in scored]
        counts["None"][fold] = np.sum([before[row["image"]]["counts"] for row in scored], axis=0)
        orders = {"Top of the ranking": sorted(others, key=lambda row: -before[row["image"]]["review_score"])}
        orders |= {f"Random {n + 1}": random.Random(n).sample(others, len(others)) for n in range(args.draws)}
        for name, order in orders.items():
            with tempfile.TemporaryDirectory() as folder:
                corrected = write_rows(Path(folder, "corrected.csv"), first_of(order, args.corrected))
                options = {"classes": ["fluid"], "spacing": SPACING, "start_from": args.model, "steps": args.steps}
                run = train(corrected, Path(folder, "run"), **options)
                model = tuned_model(run, start)
                found = [segment(model, row, FLUID, SPACING)["counts"] for row in scored]
                counts.setdefault(name, {})[fold] = np.sum(found, axis=0)
                kept.setdefault(name, []).append(kept_step(run))

    print(f"Pooled fluid Dice after {args.corrected} corrected B-scans and {args.steps} steps\n")
    print("| Corrections | All |", *(f"Fold {fold} |" for fold in args.folds), "Kept steps |")
    print("|---" * (len(args.folds) + 3) + "|")
    for name, by_fold in counts.items():
        dice = [pooled_dice(part)[0] for part in (list(by_fold.values()), *([one] for one in by_fold.values()))]
        print("|", " | ".join([name, *dice, ", ".join(kept[name])]), "|")


if __name__ == "__main__":
    main()
