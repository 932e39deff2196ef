import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image

from angus_oct.datasets.discovery import find_scans
from angus_oct.io import read_scan
from angus_oct.simulate import simulate_bscans, simulate_volume
from angus_transforms import CheckRetina, CheckRetinad, NotARetinaError, RescaleBScans


def accepts(scan):
    rescaled = RescaleBScans()(scan)
    return CheckRetinad("image")({"image": rescaled})["image"] is rescaled


def test_simulated_eyes_and_devices_pass():
    assert all(map(accepts, simulate_bscans(8, seed=0).image))


@pytest.mark.parametrize("shape", [(32, 32, 3), (64, 496, 1), (128, 128, 2)])
def test_small_volumes_pass(shape):
    assert accepts(simulate_volume(seed=1, vendor="cirrus", shape=shape).scan)


def test_a_very_noisy_scan_passes(volume, device):
    noise = torch.randn(volume.shape, generator=torch.Generator().manual_seed(0))
    assert accepts((volume + 60 * noise).clamp(0, 255).to(device))


def test_one_blank_bscan_is_no_error(volume):
    assert accepts(volume.index_fill(-1, torch.tensor(1), 0))


@pytest.mark.parametrize("pixels", [np.zeros, np.ones, np.random.default_rng(0).random])
def test_a_blank_scan_is_refused(pixels):
    with pytest.raises(NotARetinaError, match="blank"):
        accepts(pixels((1, 256, 248, 2)))


@pytest.mark.parametrize("name", ["astronaut", "camera", "chelsea", "coffee", "coins", "moon", "retina", "rocket"])
def test_a_photograph_is_refused(name):
    grey = Image.fromarray(getattr(skimage.data, name)()).convert("L")
    with pytest.raises(NotARetinaError, match="photograph"):
        accepts(np.array(grey).T[None])


@pytest.mark.parametrize("axes", [(2, 1, 3), (1, 3, 2), (3, 2, 1), (2, 3, 1), (3, 1, 2)])
def test_swapped_axes_are_refused(volume, axes):
    with pytest.raises(NotARetinaError, match="swapped"):
        accepts(volume.repeat(1, 1, 1, 4).permute(0, *axes))


def test_an_upside_down_volume_is_refused(volume, device):
    with pytest.raises(NotARetinaError, match="upside down"):
        accepts(volume.flip(2).to(device))


def test_padding_that_cuts_the_choroid_off_is_not_taken_for_the_vitreous(volume):
    rows = torch.arange(volume.shape[2])[:, None]
    assert accepts(volume * (rows < volume.float().mean((0, 1)).argmax(0) + 20))


def test_nearly_every_real_scan_is_refused_upside_down(real_data):
    paths = [
        path for folder in ("duke-dme/images", "hassan/images", "kermany") for path in (real_data / folder).rglob("*.*")
    ]
    causes = []
    for path in paths:
        try:
            accepts(np.array(Image.open(path).convert("L"))[::-1].T[None])
        except NotARetinaError as error:
            causes.append(str(error))
    assert sum("upside down" in cause for cause in causes) >= 0.9 * len(paths)


def test_a_tensor_without_a_channel_is_refused():
    with pytest.raises(ValueError, match=r"\(64, 48\)"):
        CheckRetina()(torch.zeros(64, 48))


def test_every_real_scan_passes_in_either_polarity(real_data):
    folders = ["duke-dme/images", "hassan/images", "kermany", "kermany-unverified", "nr206/images", "unam"]
    folders += ["kermany-lesions/images", "octid"]
    for path in (path for folder in folders for path in (real_data / folder).rglob("*.*")):
        scan = np.array(Image.open(path).convert("L")).T[None]
        assert accepts(scan), path
        assert torch.equal(RescaleBScans()(255 - scan), RescaleBScans()(scan)), path
    for source in find_scans(
        [real_data / "heyex", real_data / "duke-dme/volume_s01", *real_data.glob("formats/*.vol")]
    ):
        assert accepts(read_scan(source)), source.name
