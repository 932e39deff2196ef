"""WeakAnD: anomaly maps from the uncertainty of a network that knows only healthy layers."""
