import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai.data import MetaTensor, decollate_batch, list_data_collate
from monai.transforms import Compose, Invertd
from torch.nn import functional as F

from angus_oct import simulate_volume
from angus_transforms import (
    ResampleBScans,
    ResampleBScansd,
    ResampleLike,
    ResampleLiked,
    RescaleBScansd,
    rescale_bscans,
)

CIRRUS = (0.0117, 0.00195)


def scan(pixels, spacing):
    return MetaTensor(pixels, affine=torch.tensor([*spacing, 0.047, 1], dtype=torch.float64).diag(), meta={"eye": "L"})


@pytest.mark.parametrize(
    ("size", "spacing", "expected"),
    [
        ((512, 496), (0.0113, 0.00387), (512, 496)),
        ((512, 1024), CIRRUS, (512, 512)),
        ((200, 885), (0.03, 0.0026), (513, 590)),
        ((1536, 496), (1, 1), (768, 496)),
        ((1408, 573), (1, 1), (768, 573)),
        ((512, 1024), (1, 1), (512, 512)),
        ((224, 224), (1, 1), (512, 496)),
        ((128, 496), (1, 1), (128, 496)),
    ],
)
def test_the_size_follows_the_spacing_or_is_estimated(size, spacing, expected):
    assert ResampleBScans()(scan(torch.zeros(1, *size, 2), spacing)).shape == (1, *expected, 2)


@pytest.fixture(scope="module")
def eye():
    return rescale_bscans(simulate_volume(seed=1, disease="dme", shape=(512, 496, 1)).scan.permute(3, 0, 1, 2))


@pytest.mark.parametrize("size", [(512, 168), (420, 300), (512, 1240)])
def test_a_resized_frame_gets_its_usual_depth_back(eye, size):
    assert ResampleBScans()(F.interpolate(eye, size, mode="bilinear", antialias=True)[0]).shape[2] in (496, 512)


@pytest.mark.parametrize("rows", [(-150, -130), (-120, -100), (0, 530)])
def test_a_crop_or_a_deep_frame_keeps_its_rows(eye, rows):
    picture = F.pad(eye[0], rows)
    assert ResampleBScans()(picture).shape == picture.shape


def test_a_resized_crop_is_scaled_by_its_retina_and_its_labels_follow(eye):
    crop = F.interpolate(eye[..., 150:-130], scale_factor=(1.0, 4.0))[0]
    item = ResampleBScansd(["image", "label"], mode=["bilinear", "nearest"])({"image": crop, "label": crop > 2})
    assert 0.7 < item["image"].shape[2] / 216 < 1.5 and item["label"].shape == item["image"].shape


@pytest.mark.parametrize("spacing", [(0.005, 0.002), (0.03, 0.007)])
def test_every_value_keeps_its_place_in_the_eye(spacing, device):
    indices = torch.stack(torch.meshgrid(torch.arange(60.0), torch.arange(80.0), indexing="ij"))
    millimetres = indices * torch.tensor(spacing)[:, None, None]
    result = ResampleBScans()(scan(millimetres.to(device), spacing))
    expected = result.affine @ torch.tensor([10, 20, 0, 1.0], dtype=torch.float64)
    assert ((result[:, 10, 20].cpu() - expected[:2]) / torch.tensor(spacing)).abs().max() < 0.05


def test_shrinking_is_antialiased():
    stripes = (torch.arange(300) % 2).expand(1, 8, 300)
    assert (ResampleBScans()(scan(stripes, (0.0117, 0.0013)))[..., 1:-1] - 0.5).abs().max() < 0.1


@given(zoom=st.tuples(st.floats(1, 4), st.floats(1, 4)), seed=st.integers(0, 99))
def test_an_enlarged_mask_comes_back_unchanged(zoom, seed):
    mask = scan(
        np.random.default_rng(seed).integers(0, 4, (1, 13, 17, 2), np.uint8), np.multiply(zoom, (0.0117, 0.0039))
    )
    resampled = ResampleBScans(mode="nearest")(mask)
    result = ResampleLike()(resampled.as_tensor(), resampled)
    assert result.dtype == torch.uint8 and torch.equal(result, mask)


@pytest.mark.parametrize("axial_mm", [0.00195, 0.00196, 0.0026])
def test_a_shrunken_mask_comes_back_no_higher_or_lower(axial_mm):
    tops = torch.arange(12, 1012)[:, None]
    mask = scan((torch.arange(1024) >= tops)[None].byte(), (0.0117, axial_mm))
    resample = ResampleBScans(mode="nearest")
    shift = resample.inverse(resample(mask))[0].argmax(1) - tops[:, 0]
    assert shift.abs().max() <= 1 and shift.float().mean().abs() < 0.05


def test_labels_come_back_rounder_than_blocks_and_gain_no_new_value(device):
    def disk(size):
        centres = (torch.arange(size) + 0.5) / size - 0.5
        return 3 * (centres[:, None] ** 2 + centres**2 < 0.16)[None].byte().to(device)

    image = ResampleBScans()(scan(torch.zeros(1, 128, 128), (0.0117 / 4, 0.0039 / 4)))
    smooth, blocky = (ResampleLike(mode=mode)(disk(32), image) for mode in ("label", "nearest"))
    assert smooth.unique().tolist() == [0, 3]
    assert (smooth != disk(128)).sum() < (blocky != disk(128)).sum()


def test_predictions_take_the_grid_and_metadata_of_a_collated_image():
    original = scan(torch.rand(1, 16, 64, 3), CIRRUS)
    (item,) = decollate_batch(list_data_collate([ResampleBScansd("image")({"image": original})]))
    item |= {
        "pred": torch.ones(1, 16, 32, 3, dtype=torch.uint8),
        "score": torch.arange(32.0)[:, None].expand(1, 16, 32, 3),
    }
    result = ResampleLiked(["pred", "score"], like_key="image", mode=["label", "bilinear"])(item)
    assert result["pred"].shape == original.shape and result["pred"].dtype == torch.uint8
    assert torch.equal(result["pred"].affine, original.affine) and result["pred"].meta["eye"] == "L"
    assert result["score"][0, 0, :4, 0].tolist() == [0, 0.25, 0.75, 1.25]
    assert len(item["image"].applied_operations) == 1 and not original.applied_operations


def test_stock_invertd_undoes_it():
    preprocessing = Compose([RescaleBScansd("image"), ResampleBScansd("image")])
    item = preprocessing({"image": scan(torch.rand(1, 16, 64, 3), CIRRUS)})
    item["pred"] = MetaTensor(2.0 * (torch.rand(1, 16, 32, 3) > 0.5))
    result = Invertd("pred", preprocessing, orig_keys="image")(item)["pred"]
    assert result.shape == (1, 16, 64, 3) and result.unique().tolist() == [0, 2]
    assert result.affine[1, 1] == CIRRUS[1]


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint16, torch.int64, torch.float16])
def test_labels_keep_their_dtype(dtype):
    resample = ResampleBScans(mode="label")
    assert resample.inverse(resample(scan(torch.ones(1, 8, 8).to(dtype), (0.02, 0.008)))).dtype == dtype


def test_a_prediction_that_cannot_be_placed_is_refused():
    image = scan(torch.zeros(1, 16, 64), CIRRUS)
    with pytest.raises(ValueError, match="no record"):
        ResampleLike()(image, image)
    with pytest.raises(ValueError, match="does not fit"):
        ResampleLike()(image, ResampleBScans()(image))
    cropped = ResampleBScans()(image)[:, :8]
    with pytest.raises(ValueError, match="resampled grid"):
        ResampleLike()(cropped, cropped)
