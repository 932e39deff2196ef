import importlib.util
import sys
from unittest.mock import Mock

import numpy as np
import pytest


@pytest.fixture
def oct_converter(monkeypatch):
    """Imports a module of OCT-Converter. It is installed without the libraries that only its picture export needs."""
    if not importlib.util.find_spec("oct_converter"):
        pytest.skip("needs oct-converter")
    for name in ("cv2", "h5py", "imageio"):
        monkeypatch.setitem(sys.modules, name, Mock())
    monkeypatch.setattr(np, "fromstring", np.frombuffer)  # it uses a mode that NumPy 2.3 removed
    return lambda module: importlib.import_module(f"oct_converter.{module}")
