"""The parts of `benchmarks.shipped`."""
