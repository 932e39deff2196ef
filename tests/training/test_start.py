import pytest
import torch

import angus_oct
from angus_oct import InputError, label_values
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.networks.joined import with_joined_head
from angus_oct.simulate import LESION_NAMES
from angus_oct.training import rehearsal
from angus_oct.training.beginning import write_configs
from angus_oct.training.bundle_writer import save_weights
from angus_oct.training.start import find_start, head_rows, warm_start

KNOWN = ["irf", "srf", "ped", "drusen"]


def unet(labels, width=8):
    return angus_oct.ResidualUNet(out_channels=len(labels) + 1, channels=[width, 8]).eval()


def save(bundle, network, **config):
    write_configs(bundle, {"inference": config})
    save_weights(bundle, network.state_dict())


def started(bundle, classes):
    labels = label_values(classes)
    rows = head_rows(str(bundle), classes, labels)
    network = warm_start(with_joined_head(unet(labels), rows), str(bundle), labels, rows)
    return find_start(network, str(bundle), rows, own_root="elsewhere")


@pytest.fixture
def trained(tmp_path):
    torch.manual_seed(0)
    network = unet(label_values(KNOWN))
    torch.nn.init.normal_(network.head.weight)
    save(tmp_path, network, labels=label_values(KNOWN))
    return network


@pytest.mark.parametrize(
    ("classes", "becomes"),
    [
        ("fluid", [0, 1, 1, 2, 2, 2]),
        ("srf=2 irf=1", [0, 2, 1, 3, 3, 3]),
        ("lift=ped+drusen exudate cyst=IRC", [0, 3, 4, 1, 1, 4]),
    ],
)
def test_step_0_answers_as_the_starting_model_does(trained, tmp_path, classes, becomes):
    images = torch.randn(4, 1, 32, 32)
    before = trained(images).argmax(1)
    assert len(before.unique()) >= 4
    network = started(tmp_path, classes).network
    assert torch.equal(network(images).argmax(1), torch.tensor(becomes)[before])
    torch.testing.assert_close(torch.jit.script(network)(images), network(images))


def test_a_joined_class_can_be_taken_apart_again(trained, tmp_path):
    joined = started(tmp_path, "fluid exudate")
    assert joined.new == ["exudate"]
    save(tmp_path / "next", joined.network, labels=label_values("fluid exudate"), head_rows=joined.rows)
    assert started(tmp_path / "next", "fluid exudate").rows == joined.rows
    assert torch.equal(started(tmp_path / "next", "irf srf").network.head.weight[:3], trained.head.weight[:3])


def test_only_the_own_bundle_may_be_another_network(trained, tmp_path):
    other = warm_start(unet(label_values(KNOWN), width=4), str(tmp_path))
    assert find_start(other, str(tmp_path), {}, own_root=str(tmp_path)) is None
    with pytest.raises(InputError, match="another network's"):
        find_start(other, str(tmp_path), {}, own_root="elsewhere")


@pytest.mark.parametrize(
    ("classes", "ungraded"), [("irf", []), ("ped", ["drusen"]), ("irf exudate", LESION_NAMES[1:])], ids=str
)
def test_rehearsal_leaves_out_what_the_users_graders_may_call_otherwise(
    trained, tmp_path, monkeypatch, classes, ungraded
):
    lesions = torch.arange(len(LESION_NAMES) + 1, dtype=torch.uint8).view(1, 1, -1, 1)
    monkeypatch.setattr(rehearsal, "_simulate", lambda *_: (lesions / 10, lesions))
    labels = rehearsal.Rehearsal(started(tmp_path, classes), lambda volume, _: torch.ones_like(volume).byte())(0)[1]
    assert labels.flatten().tolist() == [1, *(NOT_GRADED if name in ungraded else 1 for name in LESION_NAMES)]
