"""Anomaly-guided lesion segmentation in retinal OCT. Bundle configs name only what this module exports."""

from importlib import import_module
from pathlib import Path
from typing import Any

from angus_oct.errors import InputError as InputError

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    for package in Path(__file__).parent.glob("*/__init__.py"):
        if f'"{name}"' in package.read_text():
            return getattr(import_module(f"angus_oct.{package.parent.name}"), name)
    raise AttributeError(f"module 'angus_oct' has no attribute {name!r}")
