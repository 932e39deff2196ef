import numpy as np
import pytest

from angus_oct import InputError, find_scans
from angus_oct.io import ScanInfo, read_scan
from tests.io.mask_samples import itk_image, save_itk, save_slicer
from tests.io.retinas import eye, infrared, photograph, save_series
from tests.io.samples import pixels_of, save_picture, save_volume


def found(folder):
    return {source.name: len(source.files) for source in find_scans(folder)}


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (("OD_{}.png", "OS_{}.png"), ("OD", "OS")),
        (("scan1_{:03}.png", "scan2_{:03}.png"), ("scan1", "scan2")),
        (("b{}_visit1.png", "b{}_visit2.png"), ("b_visit1", "b_visit2")),
    ],
)
def test_each_series_in_a_folder_is_a_volume(tmp_path, patterns, names):
    for seed, pattern in enumerate(patterns):
        save_series(tmp_path / "ann", pattern, eye(seed))
    sources = find_scans(tmp_path)
    assert [source.name for source in sources] == [f"ann_{name}" for name in names]
    assert all(np.array_equal(pixels_of(read_scan(source)), eye(seed)) for seed, source in enumerate(sources))


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("fundus.jpg", photograph),
        ("b0.png", infrared),
        ("b7.png", lambda: infrared()[:, :320]),
        ("drawn.png", lambda: (eye()[0] * 0 + np.tri(352, 320) * 255).astype(np.uint8)),
    ],
    ids=["photograph", "numbered", "numbered and of the same size", "mask"],
)
def test_a_stray_picture_neither_parts_a_volume_nor_is_a_scan(tmp_path, caplog, name, picture):
    save_series(tmp_path / "ann", "b{}.png", eye(), start=1)
    save_picture(tmp_path / "ann" / name, picture())
    (source,) = find_scans(tmp_path)
    scan = read_scan(source)
    assert (source.name, np.array_equal(pixels_of(scan), eye())) == ("ann", True)
    assert name in caplog.text and "stacked into volumes: ann (6 B-scans)" in caplog.text
    assert "6 pictures were stacked" in ScanInfo.of(scan).warnings[-1]


def test_numbered_pictures_of_different_eyes_are_not_stacked(tmp_path):
    save_series(tmp_path, "patient{}.png", [eye(seed)[3] for seed in range(4)], start=1)
    assert found(tmp_path) == {f"patient{number}": 1 for number in range(1, 5)}
    with pytest.raises(InputError, match=r"holds 4 .* neighbours look alike"):
        read_scan(tmp_path)


def test_a_blink_a_jump_or_a_bscan_upside_down_does_not_part_a_volume(tmp_path):
    bscans = eye().copy()
    bscans[0], bscans[2], bscans[4:] = 0, eye()[2, ::-1], np.roll(eye()[4:], 30, axis=1)
    save_series(tmp_path / "ann", "{}.png", bscans)
    assert found(tmp_path) == {"ann": 6}


def test_two_eyes_that_are_numbered_through_are_refused(tmp_path):
    save_series(tmp_path, "b{}.png", [*eye(), *eye()[::-1], *eye(2)])
    with pytest.raises(InputError, match="pictures 12 and 13 do not look like neighbours"):
        read_scan(tmp_path)


def test_masks_are_known_by_what_they_hold_but_a_blank_scan_stays(tmp_path):
    labels = np.zeros_like(eye())
    labels[2:4, 100:130, 50:90] = 2
    save_volume(tmp_path / "retina.nii.gz", eye())
    save_volume(tmp_path / "blank.nii.gz", 0 * labels)
    save_volume(tmp_path / "Untitled.nii.gz", labels)
    save_itk(tmp_path / "fluid.mhd", itk_image(labels))
    save_slicer(tmp_path / "Segmentation.seg.nrrd", 0 * labels[None], [("irf", 1, 0)])
    save_series(tmp_path / "grader", "b{}.png", labels)
    assert set(found(tmp_path)) == {"blank", "retina"}
    assert set(found(tmp_path / "Untitled.nii.gz")) == {"Untitled"}


@pytest.mark.parametrize("name", ["loop.nii.gz", "loop"])
def test_a_link_to_itself_fails_alone(tmp_path, name):
    save_volume(tmp_path / "good.nii", eye())
    (tmp_path / name).symlink_to(name)
    good, loop = find_scans(tmp_path, exclude=tmp_path / name)
    assert good.files
    with pytest.raises(InputError, match="no such file"):
        read_scan(loop)


def test_real_volumes_are_stacked_and_real_collections_are_not(real_data, tmp_path):
    for source in find_scans(real_data / "heyex"):
        save_series(tmp_path / source.name, "{}.bmp", pixels_of(read_scan(source))[::2])
    assert list(found(tmp_path).values()) == [25] * 4
    assert found(real_data / "duke-dme/volume_s01") == {"volume_s01": 61}
    for folder in ("octid/normal", "nr206/images", "kermany-unverified", "hassan/images"):
        assert list(found(real_data / folder).values()) == [1] * len(list((real_data / folder).rglob("*.*")))
