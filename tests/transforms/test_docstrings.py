import doctest
import importlib

import pytest

import angus_transforms

NAMES = [name for name in angus_transforms.__all__ if f"{name}d" in angus_transforms.__all__]


@pytest.mark.parametrize("name", [*NAMES, "RandOCTAugmentBatch"])
def test_each_transform_has_an_example_that_runs(name):
    result = doctest.testmod(importlib.import_module(getattr(angus_transforms, name).__module__))
    assert result.attempted and not result.failed
