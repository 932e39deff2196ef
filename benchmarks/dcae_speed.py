"""DCAE's time and memory on simulated volumes, with and without shared computation: `python benchmarks/dcae_speed.py`.

Each line runs in a process of its own, whose peak memory it reports. The times leave out importing and reading.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

from angus_oct import Predictor
from angus_oct.io import read_scan, write_scan
from angus_oct.pipeline import find_bundle
from angus_oct.simulate import simulate_volume

SCANS = {
    "bscan": ("spectralis", (512, 496, 1)),
    "spectralis": ("spectralis", (512, 496, 49)),
    "cirrus": ("cirrus", (512, 1024, 128)),
}


def simulate(name: str, path: Path) -> None:
    vendor, shape = SCANS[name]
    write_scan(path, simulate_volume(seed=0, vendor=vendor, shape=shape, disease="dme").scan)


def time_once(path: Path, model: Path | None, dense: bool) -> str:
    predictor = Predictor(find_bundle("dcae", model), device="cpu", overrides={"network_def#dense": dense})
    scan = read_scan(path)
    wall, cpu = time.perf_counter(), time.process_time()
    predictor(scan)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    size = "×".join(map(str, scan.shape[1:]))
    return f"| {size} | {'shared' if dense else 'patch by patch'} | {wall:.2f} | {cpu:.2f} | {gigabytes:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", nargs="+", choices=SCANS, default=list(SCANS), help="(default: all)")
    parser.add_argument("--model", type=Path, metavar="RUN", help="a trained run (default: the shipped model)")
    args = parser.parse_args()
    print("| Scan | Evaluation | Seconds | CPU seconds | Peak GB |\n|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        for name in args.scans:
            pool.apply(simulate, (name, path := Path(folder, f"{name}.nii.gz")))
            for dense in (True, False):
                print(pool.apply(time_once, (path, args.model, dense)), flush=True)


if __name__ == "__main__":
    main()
