import pytest
import torch

from angus_oct.cli import main
from angus_oct.datasets.labelled import read_dataset
from angus_oct.datasets.loaders import LoadLabeld, LoadScand
from angus_oct.errors import InputError
from angus_oct.simulate import simulate_volume, write_simulated_dataset

SHAPE = (64, 96, 5)


def load(dataset, classes):
    return [LoadLabeld()(LoadScand("image")(item)) for item in read_dataset(dataset, classes).items]


@pytest.mark.parametrize("layout", ["csv", "retouch"])
def test_a_written_dataset_reads_back_exactly(tmp_path, layout):
    items = load(
        write_simulated_dataset(tmp_path, patients=2, shape=SHAPE, layout=layout, seed=0), ["irf", "srf", "ped"]
    )
    assert len({item["patient"] for item in items}) == 2
    volume = simulate_volume(seed=0, shape=SHAPE)
    assert torch.equal(items[0]["image"], volume.scan)
    assert torch.equal(items[0]["label"], volume.lesions * (volume.lesions <= 3))


def test_classes_are_numbered_in_the_order_given(tmp_path):
    dataset = write_simulated_dataset(tmp_path, patients=1, shape=SHAPE, classes=["ped", "irf"], seed=0)
    lesions = simulate_volume(seed=0, shape=SHAPE).lesions
    assert torch.equal(load(dataset, ["ped", "irf"])[0]["label"].long(), (lesions == 3) + 2 * (lesions == 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"patients": 0}, "at least one patient"),
        ({"classes": ["cyst"]}, "Cannot label cyst"),
        ({"classes": ["irf", "irf"]}, "each once"),
        ({"classes": ["hrf"], "layout": "retouch"}, "always irf, srf, ped"),
        ({"layout": "zip"}, "Unknown layout"),
    ],
)
def test_a_bad_argument_writes_nothing(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        write_simulated_dataset(tmp_path, **{"patients": 1, "seed": 0} | arguments)
    assert not any(tmp_path.iterdir())


def test_a_list_of_other_scans_is_not_overwritten(tmp_path):
    (tmp_path / "dataset.csv").write_text("image,label,patient\nmine.png,mask.png,1\n")
    with pytest.raises(InputError, match="already"):
        write_simulated_dataset(tmp_path, patients=1, shape=SHAPE, seed=0)
    assert "mine.png" in (tmp_path / "dataset.csv").read_text()


def test_the_command_writes_a_dataset(tmp_path, capsys):
    assert (
        main(["simulate", "-o", str(tmp_path), "--patients", "2", "--disease", "dme", "--shape", "64", "96", "3"]) == 0
    )
    assert str(tmp_path / "dataset.csv") in capsys.readouterr().out
    assert [item["image"].shape for item in load(tmp_path / "dataset.csv", ["irf", "srf"])] == [(1, 64, 96, 3)] * 2
