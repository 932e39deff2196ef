"""Anomaly-guided lesion segmentation in retinal OCT. Bundle configs name only what `__init__.pyi` exports."""

import lazy_loader

__version__ = "0.1.1"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
