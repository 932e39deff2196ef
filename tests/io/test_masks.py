from dataclasses import replace

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image

from angus_oct import InputError
from angus_oct.datasets.loaders import LoadLabeld
from angus_oct.datasets.masks import read_mask
from angus_oct.io import ScanInfo, write_scan
from tests.io.samples import INFO, as_scan, bscans, mask, pixels_of, save_picture, save_volume, with_palette

BSCAN, VOLUME = as_scan(bscans(1)), as_scan(bscans())


@pytest.mark.parametrize(
    "picture",
    [
        mask(1),
        mask(255),
        mask(1).astype(bool),
        mask(1) * np.uint16(65535),
        np.dstack([mask(255)] * 3),
        np.dstack([mask(255), mask(), mask()]),
        np.dstack([mask(), mask(), mask(), mask(255)]),
        np.dstack([mask() + 255, mask(), mask(), mask(128)]),
        with_palette(mask(1), [(0, 0, 0), (128, 0, 0)]),
        with_palette(1 - mask(1), [(255, 255, 255), (0, 0, 0)]),
        255 - mask(255),
        ~mask(1).astype(bool),
        np.dstack([mask() + 255, 255 - mask(255), 255 - mask(255)]),
        with_palette(mask(1), [(255, 255, 255), (0, 0, 0)]),
        with_palette(1 - mask(1), [(200, 0, 0), (255, 255, 255)]),
    ],
    ids=[
        *("0/1", "0/255", "1 bit", "16 bits", "RGB", "red", "alpha", "red on clear", "palette", "white first"),
        *("on white", "1 bit on white", "red on white", "palette on white", "red first"),
    ],
)
def test_one_class_is_label_one_however_it_was_drawn(tmp_path, picture):
    labels = read_mask(save_picture(tmp_path / "m.png", picture), like=BSCAN)
    assert labels.dtype == torch.uint8
    assert np.array_equal(pixels_of(labels)[0], mask(1))


@pytest.mark.parametrize(
    "picture",
    [
        with_palette(mask(1, 2), [(0, 0, 0), (255, 0, 0), (0, 255, 0)]),
        with_palette(mask(2, 1), [(0, 0, 0), (2, 2, 2), (1, 1, 1)]),
        with_palette(mask(1, 2), [(0, 0, 0)] * 3),
    ],
    ids=["colours", "compressed greys", "never set"],
)
def test_a_palette_gives_the_labels_that_were_meant(tmp_path, picture):
    assert np.array_equal(pixels_of(read_mask(save_picture(tmp_path / "m.png", picture), like=BSCAN))[0], mask(1, 2))


@pytest.mark.parametrize(
    ("name", "picture", "message"),
    [
        ("m.png", mask(128, 255), "128, 255"),
        ("m.png", np.dstack([mask(255, 0), mask(0, 255), mask()]), "#00ff00, #ff0000"),
        ("m.jpg", mask(1), "JPEG"),
        ("m.png", Image.fromarray(mask(255)[:16, :24]).resize((48, 32), Image.Resampling.BILINEAR), "smeared"),
        ("m.png", bscans()[0], "smeared"),
        ("m.tif", mask(1) * np.float32(0.7), "smeared"),
        ("m.tif", mask(1) * np.float32(-1), "whole numbers from 0"),
        ("m.png", mask(1).T.copy(), "size is 32×48×1, its scan's 48×32×1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_or_spoilt_mask_is_refused_by_name(tmp_path, name, picture, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_mask(save_picture(tmp_path / name, picture), like=BSCAN)


@pytest.mark.parametrize("name", ["m.nii.gz", "m.mhd", "m.nrrd", "m.tif", "m"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_volumes_mask_takes_the_scans_grid(tmp_path, name, dtype):
    values = bscans() % 4
    write_scan(tmp_path / name, as_scan(values.astype(dtype), ScanInfo(spacing_mm=(0.0117001, 0.00387, 0.1249))))
    labels = read_mask(tmp_path / name, like=VOLUME)
    assert np.array_equal(pixels_of(labels), values)
    assert torch.equal(labels.affine, VOLUME.affine)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [(mask(1, 2), mask(1, 2)), (mask(255), mask(1)), (255 - mask(255), mask(1)), (mask(1).astype(bool), mask(1))],
    ids=["labels", "black on white", "white on black", "1 bit"],
)
def test_a_tiff_whose_zero_is_white(tmp_path, stored, expected):
    tifffile.imwrite(tmp_path / "m.tif", stored, photometric="miniswhite")
    assert np.array_equal(pixels_of(read_mask(tmp_path / "m.tif", like=BSCAN))[0], expected)


def test_a_folder_of_masks_on_white_may_hold_empty_ones_and_strays(tmp_path):
    expected = [mask(), mask(1), mask(), mask(0, 1), mask()]
    for number, labels in enumerate(expected, 8):
        save_picture(tmp_path / f"b{number}_mask.png", 255 - 255 * labels)
    (tmp_path / "Thumbs.db").write_text("stray")
    assert np.array_equal(pixels_of(read_mask(tmp_path, like=VOLUME)), expected)


def test_a_mask_of_another_spacing_is_refused(tmp_path):
    path = save_volume(tmp_path / "m.nii", bscans() % 2, replace(INFO, spacing_mm=(0.0117, 0.002, 0.125)))
    with pytest.raises(InputError, match=r"0\.002 mm where its scan has 0\.0039"):
        read_mask(path, like=VOLUME)


def test_the_loader_maps_only_the_label_and_uses_up_the_mapping(tmp_path):
    path = save_picture(tmp_path / "m.png", mask(1, 2, 3))
    item = LoadLabeld(["label", "layers"])(
        {"image": BSCAN, "label": path, "layers": path, "label_values": {3: 1, 1: 2}}
    )
    assert set(item) == {"image", "label", "layers"}
    assert np.array_equal(pixels_of(item["label"])[0], mask(2, 0, 1))
    assert np.array_equal(pixels_of(item["layers"])[0], mask(1, 2, 3))
