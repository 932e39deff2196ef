import json
import os
import shutil
import subprocess
import sys

import pytest

import angus_oct
from tests.scans import python, write_small_scan

# In a process of its own, since this one has imported everything already.
SCRIPT = """
import gc, sys
from angus_oct.startup import UNUSED_BY_MONAI, load_libraries

load_libraries(shipped_only=True)
assert gc.isenabled() and not sys.modules.keys() & UNUSED_BY_MONAI

import pandas, scipy.signal
from monai.handlers import TensorBoardStatsHandler

TensorBoardStatsHandler(log_dir=sys.argv[1]).close()
"""


def test_the_quick_start_skips_libraries_but_leaves_them_usable(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], check=True)
    assert list(tmp_path.glob("events.*"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have another OpenMP library")
@pytest.mark.parametrize(
    ("chosen", "spins"), [({}, 2000), ({"GOMP_SPINCOUNT": "7"}, 7), ({"OMP_WAIT_POLICY": "passive"}, 0)]
)
def test_idle_threads_soon_sleep_unless_the_user_chose_otherwise(chosen, spins, tmp_path):
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-m", "angus_oct", "segment", tmp_path / "none", "-o", tmp_path]
    done = subprocess.run(command, env=environment | chosen | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True)
    assert f"GOMP_SPINCOUNT = '{spins}'" in done.stderr.decode()


def test_a_users_model_has_monais_optional_libraries(tmp_path):
    path = shutil.copytree(angus_oct.shipped_bundle("angus"), tmp_path / "model") / "configs" / "inference.json"
    config = json.loads(path.read_bytes())
    config["initialize"].append("$print('rows:', len(monai.data.CSVDataset('notes.csv')))")  # which needs pandas
    path.write_text(json.dumps(config))
    (tmp_path / "notes.csv").write_text("eye\nleft\n")
    scan = write_small_scan(tmp_path / "eye.nii.gz")
    assert "rows: 1" in python("-m", "angus_oct", "segment", scan, "-o", "out", "--model", "model", cwd=tmp_path)
