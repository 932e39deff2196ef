"""Halves the time that the process spends starting and exiting, which is otherwise more than a volume takes."""

import atexit
import gc
import sys
from importlib import import_module

# MONAI imports these whenever they are installed, for features that no bundle of ours uses. They are hidden only
# while it loads: our own code imports them later as usual.
UNUSED_BY_MONAI = ("matplotlib", "pandas", "scipy.signal", "sklearn", "torchvision", "transformers")


def load_libraries() -> None:
    """Import torch and MONAI for a process that is ours alone."""
    gc.disable()  # the collector would walk the libraries' million objects again and again, and find nothing
    hidden = [name for name in UNUSED_BY_MONAI if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    import_module("monai.bundle")
    for name in hidden:
        del sys.modules[name]
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
