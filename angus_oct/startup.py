"""Sets up a process that is ours alone. Starting and exiting would otherwise take longer than a volume does."""

import atexit
import gc
import os
import sys
from importlib import import_module

# MONAI imports these whenever they are installed, for features that no bundle of ours uses.
UNUSED_BY_MONAI = ("matplotlib", "pandas", "scipy.signal", "sklearn", "torchvision", "transformers")

# An OpenMP thread checks this often for new work before it sleeps. The default of 300,000 keeps a busy machine's
# cores from the very threads that it waits for.
SPIN_COUNT = 2000


def load_libraries(*, shipped_only: bool = False, engines: bool = True) -> None:
    """Import torch and MONAI.

    Args:
        shipped_only: no config but the shipped ones will run, so MONAI can do without `UNUSED_BY_MONAI`. They are
            hidden only while it loads, and our own code imports them later as usual.
        engines: whether one of MONAI's may run. If none of the shipped configs' does, ignite is hidden too.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(SPIN_COUNT))
    gc.disable()  # the collector would walk the libraries' million objects again and again, and find nothing
    unused = UNUSED_BY_MONAI if engines else (*UNUSED_BY_MONAI, "ignite")
    hidden = [name for name in unused if shipped_only and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    import_module("monai.bundle")
    for name in hidden:
        del sys.modules[name]
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
