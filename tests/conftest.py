import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _secret_of_its_own(tmp_path_factory):
    os.environ["ANGUS_SECRET_FILE"] = str(tmp_path_factory.mktemp("home") / "secret")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans, which are not part of the repository."""
    folder = os.environ.get("ANGUS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("ANGUS_DATA does not name a folder of real scans")
    return Path(folder)
