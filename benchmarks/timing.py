"""What the speed benchmarks share: the clocks, the command line and the table."""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

ANGUS = (sys.executable, "-m", "angus_oct")

# Linux hands a process's peak memory down to its children, so a small process starts the one that is measured.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9)
sys.exit(status)
"""


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str = "s"
    peak_gb: float = 0.0

    def __str__(self) -> str:
        value, unit = (1000 * self.value, "ms") if self.unit == "s" and self.value < 0.1 else (self.value, self.unit)
        text = f"{value:,.{3 if value < 0.1 or not unit else 2 if value < 10 else 1 if value < 1000 else 0}f} {unit}"
        return text.strip() + (f", {self.peak_gb:.2f} GB" if self.peak_gb else "")


Row = dict[str, str | Figure]
Part = Callable[[argparse.Namespace], Iterable[Row]]


def versus(job: str, ours: Figure, peer: str = "", theirs: Figure | None = None) -> Row:
    """A row whose ratio is above 1 where we are faster, or score higher."""
    row: Row = {"Job": job, "angus-oct": ours, "Peer": peer, "Its figure": theirs or "", "Ratio": ""}
    if theirs and ours.value and theirs.value:
        row["Ratio"] = Figure(theirs.value / ours.value if ours.unit == "s" else ours.value / theirs.value, "×")
    return row


def clock() -> float:
    """The time in seconds, once the GPU has caught up."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def time_call(work: Callable[[], object], *, repeats: int = 3, warm_up: int = 1, factor: float = 1.0) -> Figure:
    """The median time of a call, times `factor`."""
    times = []
    for _ in range(warm_up + repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return Figure(factor * statistics.median(times[warm_up:]))


def time_process(*command: object, env: Mapping[str, str] | None = None) -> Figure:
    """From a process's start to its exit, with the peak resident memory of it or its largest child."""
    words = [str(word) for word in command]
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *words], capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr[-3000:]}")
    seconds, peak_gb = map(float, done.stdout.split())
    return Figure(seconds, peak_gb=peak_gb)


def new_folder(args: argparse.Namespace) -> Path:
    """An empty folder, since a command would keep the results that it finds."""
    return Path(tempfile.mkdtemp(dir=args.scratch))


def hardware(device: str) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()}"
    gpu = f"{torch.cuda.get_device_name(device)}, " if device.startswith("cuda") else ""
    vectors = torch.backends.cpu.get_cpu_capability()
    return f"{gpu}{cores} ({vectors}), Python {platform.python_version()}, torch {torch.__version__}"


def run_parts(parser: argparse.ArgumentParser, *functions: Part) -> None:
    """Print each part's rows as they come, and keep the JSON current. A part that fails does not stop the others."""
    parts = {function.__name__.replace("_", "-"): function for function in functions}
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts), help="(default: all)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    args = parser.parse_args()
    machine, rows, failed = hardware(args.device), [], []
    columns: list[str] = []
    print(machine, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        args.scratch = Path(scratch)
        for name in args.parts:
            try:
                for row in parts[name](args):
                    if list(row) != columns:
                        columns = list(row)
                        print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
                    print(f"| {' | '.join(map(str, row.values()))} |", flush=True)
                    rows.append({"part": name, **row})
                    if args.json:
                        results = {"format_version": 1, "hardware": machine, "rows": rows}
                        args.json.write_text(json.dumps(results, indent=1, default=asdict))
            except Exception:
                traceback.print_exc(limit=-6)
                failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")
