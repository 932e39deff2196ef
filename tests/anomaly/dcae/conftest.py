import pytest

from angus_oct.simulate import write_simulated_dataset

SMALL = {"shape": (448, 384, 2), "spacing": (0.0117, 0.0039, 0.12)}


@pytest.fixture(scope="session")
def healthy(tmp_path_factory):
    return (
        write_simulated_dataset(tmp_path_factory.mktemp("healthy"), patients=2, healthy=True, seed=1, **SMALL).parent
        / "images"
    )


@pytest.fixture(scope="session")
def diseased(tmp_path_factory):
    """A labelled dataset with oedema, whose scans are in `images` beside it."""
    return write_simulated_dataset(
        tmp_path_factory.mktemp("diseased"), patients=4, disease="dme", classes=["irf"], seed=4, **SMALL
    )
