"""The only code that runs the bundles' configs: the predictor, cohorts and the training chain."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
