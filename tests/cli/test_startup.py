import subprocess
import sys

# In a process of its own, since this one has imported everything already.
SCRIPT = """
import gc, sys
from angus_oct.cli.startup import UNUSED_BY_MONAI, load_libraries

load_libraries()
assert gc.isenabled() and not sys.modules.keys() & UNUSED_BY_MONAI

import pandas, scipy.signal
from monai.handlers import TensorBoardStatsHandler

TensorBoardStatsHandler(log_dir=sys.argv[1]).close()
"""


def test_the_quick_start_skips_libraries_but_leaves_them_usable(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], check=True)
    assert list(tmp_path.glob("events.*"))
