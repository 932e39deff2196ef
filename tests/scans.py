"""Small simulated scans, and a way to run stock MONAI, for the tests of whole pipelines."""

import subprocess
import sys

import nibabel
import numpy as np

from angus_oct.io import write_scan
from angus_oct.simulate import simulate_volume

SMALL = {"shape": (256, 384, 2), "spacing": (0.0117, 0.0039, 0.12)}
TORCHRUN = ("-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1")


def write_small_scan(path, seed=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_scan(path, simulate_volume(seed=seed, **SMALL).scan)
    return path


def pixels(path):
    return np.asarray(nibabel.load(path).dataobj)


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout
