import pytest

from angus_oct.io import write_scan
from angus_oct.simulate import simulate_volume, write_simulated_dataset

SMALL = {"shape": (256, 496, 1), "spacing": (0.0234, 0.0039, 0.1)}
QUICK = {"crop": [64, 64], "batch_size": 2, "bfloat16": False, "device": "cpu"}


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """In a folder with a patient's name, which must not leave the site."""
    return write_simulated_dataset(tmp_path_factory.mktemp("Hildegard_Musterfrau"), patients=3, seed=0, **SMALL)


@pytest.fixture(scope="session")
def scan():
    """With other spacings than the models', so that it has to be resampled."""
    return simulate_volume(seed=1, shape=(300, 900, 2), spacing=(0.02, 0.00195, 0.1)).scan


@pytest.fixture(scope="session")
def scan_file(scan, tmp_path_factory):
    path = tmp_path_factory.mktemp("scans") / "eye.nii.gz"
    write_scan(path, scan)
    return path
