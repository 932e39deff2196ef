"""The shipped models on real scans, with default settings: `python -m benchmarks.shipped DATA_DIR`.

data/README.md describes the folders in DATA_DIR. The results are printed as JSON.
"""

import argparse
import json
from pathlib import Path

from benchmarks.accuracy.bench import Bench
from benchmarks.accuracy.diagnoses import heyex, kermany, octid, unam
from benchmarks.accuracy.duke import duke, sizes, spacing, surfaces
from benchmarks.accuracy.other_models import anomaly, anomaly_kermany, anomaly_slopes, anomaly_vendors, retina
from benchmarks.accuracy.outlines import hassan, outlines

SEGMENTING = (outlines, kermany, duke, surfaces, sizes, spacing, octid, heyex, unam, hassan)
PARTS = {
    part.__name__: part for part in (*SEGMENTING, anomaly, anomaly_kermany, anomaly_vendors, anomaly_slopes, retina)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="(default: all)")
    parser.add_argument("--model", type=Path, metavar="RUN", help="a trained run (default: the shipped models)")
    parser.add_argument("--split", choices=("test", "validate", "train"), default="test", help="of Kermany's patients")
    parser.add_argument("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--pictures", type=Path, metavar="DIR", help="write the scans with outlines here")
    args = parser.parse_args()
    bench = Bench(data=args.data, model=args.model, device=args.device, pictures=args.pictures, split=args.split)
    results = {name: PARTS[name](bench) for name in args.parts}
    found, _, outside = bench.lesion_pixels
    exact = json.dumps(results | {"lesion_pixels": {"found": found, "outside_the_retina": outside}})
    text = json.dumps(json.loads(exact, parse_float=lambda number: round(float(number), 4)), indent=2)
    print(text)
    if args.json:
        args.json.write_text(text + "\n")


if __name__ == "__main__":
    main()
