import pytest
import torch
from monai.data import MetaTensor
from monai.transforms import Compose

from angus_oct.simulate import simulate_volume
from angus_transforms import NotARetinaError, PrepareBScansd, ResampleBScansd, ResampleLike, RescaleBScansd


@pytest.mark.parametrize("bscans", [2, 11])
@pytest.mark.parametrize("inverted", [False, True])
def test_it_gives_what_its_steps_give_one_after_the_other(bscans, inverted):
    eye = simulate_volume(seed=1, vendor="cirrus", shape=(192, 1024, bscans), spacing=(0.02, 0.00196, 0.1))
    item = {"image": 255 - eye.scan if inverted else eye.scan, "label": eye.layers}
    steps = Compose([RescaleBScansd("image"), ResampleBScansd(["image", "label"], mode=["bilinear", "nearest"])])
    found, expected = PrepareBScansd(["image", "label"])(item), steps(item)
    for key in item:
        assert torch.equal(found[key], expected[key]) and torch.equal(found[key].affine, expected[key].affine)
    assert ResampleLike()(found["label"], found["image"]).shape == eye.scan.shape


@pytest.mark.parametrize(("shape", "cause"), [((200, 300, 12), "blank"), ((20, 300, 400), "400 B-scans")])
def test_it_refuses_what_is_no_retina_unless_told_not_to(shape, cause):
    item = {"image": MetaTensor(torch.zeros(1, *shape, dtype=torch.uint8), affine=0.004 * torch.eye(4))}
    with pytest.raises(NotARetinaError, match=cause):
        PrepareBScansd("image")(item)
    assert PrepareBScansd("image", spacing=(0.004, 0.004), check=False)(item)["image"].shape == (1, *shape)
