import io

import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from PIL import Image

from angus_transforms import RescaleBScans, RescaleBScansd, rescale_bscans, signal_quality

rescale = RescaleBScans()


def corner(volume, rows=30):
    lateral, axial = torch.meshgrid(*map(torch.arange, volume.shape[1:3]), indexing="ij")
    return (axial < rows * (1 - lateral / 200))[None, :, :, None].expand(volume.shape)


def test_each_bscan_fills_the_unit_range(volume, device):
    result = rescale((volume * torch.tensor([1.0, 0.3, 5.0])).to(device))
    assert result.dtype == torch.float32 and result.device.type == device
    assert result.amin((0, 1, 2)).tolist() == [0, 0, 0]
    assert result.amax((0, 1, 2)).tolist() == [1, 1, 1]


def test_a_16_bit_file_that_holds_0_to_100_equals_the_8_bit_file(volume):
    dim = (volume.numpy() * (100 / 220)).astype(np.uint8)
    assert torch.equal(rescale(dim.astype(np.uint16)), rescale(dim))


@pytest.mark.parametrize(("gain", "offset"), [(257, 0), (1 / 255, 0), (3, -1000)])
def test_a_linear_change_of_intensities_changes_nothing(volume, gain, offset):
    assert torch.allclose(rescale(volume.float() * gain + offset), rescale(volume), atol=1e-5)


@pytest.mark.parametrize("wedge", [None, 0, 255])
def test_black_on_white_equals_the_plain_scan(volume, wedge):
    scan = volume if wedge is None else volume.masked_fill(corner(volume), wedge)
    assert torch.equal(rescale(255 - scan), rescale(scan))


def test_a_batch_may_mix_polarities(volume, device):
    batch = volume.movedim(-1, 0).to(device)
    mixed = torch.cat([batch[:1], 255 - batch[1:]])
    assert torch.equal(rescale_bscans(mixed), rescale_bscans(batch, inverted=False))


def test_a_white_wedge_becomes_zero_and_leaves_the_rest(volume):
    result = rescale(volume.masked_fill(corner(volume), 255))
    assert not result[corner(volume)].any()
    assert torch.allclose(result[:, :, 34:], rescale(volume)[:, :, 34:], atol=0.01)


def test_a_wedge_goes_after_jpeg_compression_too(volume):
    file = io.BytesIO()
    Image.fromarray(volume.masked_fill(corner(volume), 255)[0, ..., 0].numpy().T).save(file, "JPEG", quality=85)
    assert rescale(np.array(Image.open(file)).T[None])[corner(volume)[..., 0]].mean() < 0.01


def test_an_empty_region_does_not_set_the_black_level(volume):
    grey = volume // 2 + 50
    result = rescale(grey.masked_fill(corner(volume), 0))
    assert torch.allclose(result[:, :, 34:], rescale(grey)[:, :, 34:], atol=0.01)


def test_saturated_tissue_is_not_a_wedge(volume):
    saturated = volume.clamp(max=120)
    assert (rescale(saturated)[:, :, 20:-20][saturated[:, :, 20:-20] == 120] == 1).all()


def test_a_band_without_noise_stays_bright():
    band = torch.zeros(1, 64, 64)
    band[:, :, 20:30] = 7
    assert torch.equal(rescale(band), band / 7)


def test_a_blank_bscan_becomes_zero_and_leaves_its_neighbours(volume):
    result = rescale(volume.index_fill(-1, torch.tensor(1), 255))
    assert not result[..., 1].any()
    assert torch.equal(result[..., ::2], rescale(volume)[..., ::2])


def test_values_that_are_not_finite_count_as_empty(volume):
    result = rescale(volume.float().masked_fill(corner(volume), torch.nan))
    assert torch.equal(result, rescale(volume.masked_fill(corner(volume), 0)))


def test_one_bscan_equals_its_slice_of_a_long_volume(volume):
    assert torch.equal(rescale(volume[..., 2]), rescale(volume.repeat(1, 1, 1, 7))[..., -1])


def test_the_input_is_kept_and_its_metadata_passed_on(volume):
    scan = MetaTensor(volume.float(), affine=2 * torch.eye(4), meta={"eye": "L"})
    result = RescaleBScansd("image")({"image": scan})["image"]
    assert torch.equal(scan, volume.float())
    assert result.meta["eye"] == "L" and torch.equal(result.affine, scan.affine)


def test_the_batched_function_never_reads_a_value_back():
    assert rescale_bscans(torch.empty(2, 1, 64, 64, device="meta")).shape == (2, 1, 64, 64)


def test_signal_quality_falls_with_noise(volume):
    clean = rescale_bscans(volume.movedim(-1, 0))[:1]
    noise = torch.randn(clean.shape, generator=torch.Generator().manual_seed(0))
    good, poor, none, blank = signal_quality(torch.cat([clean, clean + 0.4 * noise, noise, 0 * clean]))
    assert good > 0.6 > poor > 0.05 > none >= blank == 0
